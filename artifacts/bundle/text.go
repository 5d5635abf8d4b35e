package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/shell"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/verdict"
)

// text has the sections of Kubernetes' form for a bug.
func (b bundle) text(recipe recipe) string {
	m := &document{}
	m.Say("%s", firstLine)
	if !b.shown.Result.Complete {
		m.Say("**The run that is shown here is incomplete.**")
	}
	const expectation = "### What did you expect to happen?"
	if b.shown.Plan.Rehearsal {
		b.rehearsed(m)
		m.Say(expectation)
		m.Say("That the upgrade succeeds, and leaves the cluster and its workloads as healthy as they were.")
	} else {
		b.happened(m)
		m.Say(expectation)
		b.expected(m)
	}
	m.Say("### How can we reproduce it?")
	b.reproduce(m, recipe)
	m.Say("### Anything else we need to know?")
	b.more(m, recipe)
	m.Say("### Versions")
	b.versions(m)
	m.flush()
	return strings.TrimSuffix(m.done.String(), "\n")
}

// document is a text that is redacted, but for its shell.
type document struct {
	markdown.Text
	done markdown.Text
}

func (m *document) flush() {
	m.done.WriteString(redact.Text(m.String()))
	m.Reset()
}

// shell adds commands of a recipe, whose plan has been redacted already.
func (m *document) shell(text string) {
	m.flush()
	m.done.Fenced("bash", text)
}

const (
	control = iota
	fault
	recovery
)

// armsOf leaves out the runs that were only meant for another arm, as a search's are, unless all of them were.
func (b bundle) armsOf(arm int) (meant []artifacts.Arm) {
	var all []artifacts.Arm
	for _, run := range b.runs {
		its := run.Result.Arms[arm]
		if all = append(all, its); run.Result.Try == "" || its.Verdict != verdict.Skipped {
			meant = append(meant, its)
		}
	}
	if meant == nil {
		return all
	}
	return meant
}

// tally says how often an arm had a verdict. Each other outcome is named, so that none hides in the total.
func (b bundle) tally(arm int, want verdict.Verdict) string {
	counts := map[verdict.Verdict]int{}
	arms := b.armsOf(arm)
	for _, each := range arms {
		counts[each.Verdict]++
	}
	text := fmt.Sprintf("**%d of %d** runs", counts[want], len(arms))
	var others []string
	for other, count := range counts {
		if other != want {
			others = append(others, fmt.Sprintf("%d %s", count, markdown.Code(string(other))))
		}
	}
	if slices.Sort(others); len(others) > 0 {
		text += " (" + strings.Join(others, ", ") + ")"
	}
	return text
}

func (b bundle) happened(m *document) {
	arm := b.shown.Result.Arms[fault]
	if arm.Verdict == verdict.Reproduced {
		m.Say("%s", markdown.Prose(b.shown.Plan.Summary))
	} else {
		m.Say("**The bug was not reproduced.** The scenario says: %s", markdown.Prose(b.shown.Plan.Summary))
		m.Say("The run ended as %s: %s", markdown.Code(string(arm.Verdict)), markdown.Code(arm.Reason))
	}
	m.Say("The signature appeared in %s.", b.tally(fault, verdict.Reproduced))
	b.findings(m, arm)
}

func (b bundle) findings(m *document, arm artifacts.Arm) {
	for _, check := range arm.Findings() {
		label := map[string]string{"fault": "The fault, ", "invariant": "The invariant ", verdict.BinaryKind: "The reporter's "}[check.Kind]
		m.Say("%s%s: **%s**, in %s", label, markdown.Code(b.shown.Title(check)), markdown.Prose(string(check.Status)), markdown.Code(check.Evidence))
		lines := []string{markdown.Brief(check.Detail)}
		for _, nearest := range check.Nearest {
			lines = append(lines, "nearest, line "+nearest)
		}
		m.Fenced("text", strings.Join(lines, "\n"))
	}
}

func (b bundle) expected(m *document) {
	arm := b.shown.Result.Arms[control]
	if others := b.armsOf(control); b.shown.Result.Try != "" {
		arm = others[len(others)-1]
	}
	switch arm.Verdict {
	case verdict.Held:
		m.Say("That the steps succeed and leave a healthy cluster, as they do without the fault.")
	case verdict.Violated:
		m.Say("That the steps succeed and leave a healthy cluster. **They did not without the fault either, so it may not be the cause:** %s", markdown.Code(arm.Reason))
	default:
		m.Say("That the steps succeed and leave a healthy cluster. **This run does not show that they do without the fault:** %s", markdown.Code(arm.Reason))
	}
	m.Say("The control, a new cluster with the same steps but no fault, held in %s.%s", b.tally(control, verdict.Held), passed(arm))
}

func passed(arm artifacts.Arm) string {
	var names []string
	for _, check := range arm.Checks {
		if check.Kind == "invariant" && check.Status == verdict.Passed {
			names = append(names, markdown.Code(check.Name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " These passed: " + strings.Join(names, ", ") + "."
}

func (b bundle) reproduce(m *document, recipe recipe) {
	list := recipe.provoke()
	m.Say("The cluster was this:")
	m.Fenced("text", strings.Join(recipe.Plan.DescribeCluster(), "\n"))
	b.brought(m)
	for i, patch := range recipe.Plan.Cluster.Patches {
		m.Say("kubeadm had this patch on each node, as `%s/%s%d+%s.yaml`:", steps.PatchDir, patch.Target, i, patch.Type)
		m.Fenced("yaml", patch.YAML)
	}
	all := slices.Concat(list, recipe.remedy())
	if recipe.In(string(recipe.Plan.Source)) {
		m.Say("The scenario had secrets, which were masked. To give it to relapse, put values of your own into a copy of `%s`.", artifacts.ScenarioFile)
	}
	if names := secrets(all); len(names) > 0 {
		m.Say("The steps stop unless you set each of these to a value of your own: `%s`.", strings.Join(names, "`, `"))
	}
	needs := "Run the steps as root, in bash. The nodes are counted in the order in which they are made, and where a step has a variable such as `CP_0`, export it with the name of that Node."
	if mentions(all, "$RELEASES") {
		needs += " `RELEASES` is a directory that has kubeadm, the kubelet and kubectl of each release, as in `$RELEASES/" + recipe.Plan.Targets()[0].String() +
			"/kubeadm`. The nodes have to have its images, or be able to pull them."
	}
	m.Say("%s On each node, begin with this:", needs)
	m.shell(preamble(all))
	instruct(m, list)
	if _, ok := recipe.script(); ok {
		m.Say("`%s` in the archive has these steps as one script.", scriptFile)
	}
	m.Say("%s", ownLine)
	m.Fenced("sh", b.command())
	for _, c := range b.shown.Saved.Components {
		if c.Replaces != "" {
			m.Say("**%s was a build of the reporter's**, in place of that of %s. It has the digest %s, and is not in the archive.", markdown.Code(c.Name), markdown.Code(c.Replaces), markdown.Code(c.Digest))
		}
	}
}

// command has the versions, since the environment may have replaced those of the file.
func (b bundle) command() string {
	plan := b.shown.Plan
	variables := "KUBERNETES_VERSION_UPGRADE_FROM=" + plan.Cluster.Kubernetes.String()
	if targets := plan.Releases()[1:]; len(targets) == 1 || plan.Hops {
		variables += " KUBERNETES_VERSION_UPGRADE_TO=" + strings.Join(targets, ",")
	}
	command := fmt.Sprintf("%s relapse run ./%s@%s", variables, artifacts.ScenarioFile, plan.Case)
	for _, c := range b.shown.Saved.Components {
		if c.Replaces != "" {
			command += " --binary " + shell.Word(c.Name+"@"+c.Replaces+"=./"+c.Name)
		}
	}
	return command
}

func instruct(m *document, list []instruction) {
	for _, step := range list {
		label, note := "First", ""
		if step.number > 0 {
			label = fmt.Sprint("Step ", step.number)
		}
		if len(step.blocks) == 0 {
			note = " This has no short command, so take it by hand, or use relapse."
		}
		m.Say("**%s.** %s.%s", label, markdown.Prose(strings.ToUpper(step.title[:1])+step.title[1:]), note)
		for j := 0; j < len(step.blocks); {
			place, text := step.blocks[j].Place, ""
			for ; j < len(step.blocks) && step.blocks[j].Place == place; j++ {
				text += step.blocks[j].Text + "\n"
			}
			m.shell("# on " + place + "\n" + text)
		}
	}
}

var fidelities = map[string]string{
	"real-cause": "The fault is the cause of the incident.",
	"stand-in":   "The fault is a stand-in: it is not the incident's cause, but sets off the same mechanism.",
	"aftermath":  "The fault only brings about the state that the incident left, and says nothing of its cause.",
}

func (b bundle) more(m *document, recipe recipe) {
	run := b.shown
	if !run.Plan.Rehearsal {
		m.Say("**Fidelity:** %s. %s", markdown.Code(run.Plan.Fidelity), fidelities[run.Plan.Fidelity])
	}
	if list := recipe.remedy(); len(list) > 0 {
		m.Say("**Remedy:** after these steps the broken cluster was healthy again in %s.%s", b.tally(recovery, verdict.Held), passed(run.Result.Arms[recovery]))
		instruct(m, list)
	}
	for _, arm := range run.Result.Arms {
		for _, check := range arm.Checks {
			if check.Status == verdict.Waived {
				m.Say("The %s arm waives %s: %s", arm.Name, markdown.Code(check.Name), markdown.Prose(check.Detail))
			}
		}
	}
	for _, change := range run.Changes() {
		m.Say("**Judged again:** %s.", markdown.Prose(change))
	}
	for _, reference := range run.Plan.References {
		m.Say("See also %s", markdown.Link(reference))
	}
	m.Say("%s has the evidence of the run from %s. Its `report.html` has the timeline and the logs, and `relapse check` judges it again with no cluster.",
		markdown.Code(b.name+archiveSuffix), run.Result.Start.UTC().Format(time.DateTime+" UTC"))
}

func (b bundle) versions(m *document) {
	result := b.shown.Result
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, c := range result.Components {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, c.Version, markdown.Brief(strings.TrimSuffix(c.Source+"; stand-in: "+c.StandIn, "; stand-in: "))) // A Builder cannot fail.
	}
	_ = table.Flush()
	m.Say("Kubernetes %s, on %s.", markdown.Prose(strings.Join(result.Kubernetes, " to ")), cmp.Or(markdown.Prose(clusterAPIOf(b.shown)), "kind"))
	host := result.Host
	m.Fenced("text", fmt.Sprintf("%sLinux %s, %s, cgroup %s, %d CPUs, %d MiB, %s", &text, host.Kernel, host.Architecture, host.Cgroups, host.CPUs, host.MemoryMiB, host.Engine))
}

func clusterAPIOf(run *runs.Run) string {
	if run.Result.ClusterAPI == "" {
		return ""
	}
	return "Cluster API " + run.Result.ClusterAPI + " with its Docker provider"
}
