package bundle

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/runs"
	"github.com/relapse/relapse/internal/shell"
	"github.com/relapse/relapse/internal/verdict"
)

// text has the sections of Kubernetes' form for a bug.
func (b bundle) text(recipe recipe) string {
	m := &markdown{}
	m.say("### What happened?")
	b.happened(m)
	m.say("### What did you expect to happen?")
	b.expected(m)
	m.say("### How can we reproduce it?")
	b.reproduce(m, recipe)
	m.say("### Anything else we need to know?")
	b.more(m, recipe)
	m.say("### Versions")
	b.versions(m)
	return artifacts.Redact(strings.TrimSuffix(m.String(), "\n"))
}

const (
	control = iota
	fault
	recovery
)

// tally says how often an arm had a verdict. Each other outcome is named, so that none hides in the total.
func (b bundle) tally(arm int, want verdict.Verdict) string {
	counts := map[verdict.Verdict]int{}
	for _, run := range b.runs {
		counts[run.Result.Arms[arm].Verdict]++
	}
	text := fmt.Sprintf("**%d of %d** runs", counts[want], len(b.runs))
	var others []string
	for other, count := range counts {
		if other != want {
			others = append(others, fmt.Sprintf("%d %s", count, code(string(other))))
		}
	}
	if slices.Sort(others); len(others) > 0 {
		text += " (" + strings.Join(others, ", ") + ")"
	}
	return text
}

func (b bundle) happened(m *markdown) {
	result, arm := b.shown.Result, b.shown.Result.Arms[fault]
	if !result.Complete {
		m.say("**The run that is shown here is incomplete.**")
	}
	if arm.Verdict == verdict.Reproduced {
		m.say("%s", prose(b.shown.Plan.Summary))
	} else {
		m.say("**The bug was not reproduced.** The scenario says: %s", prose(b.shown.Plan.Summary))
		m.say("The run ended as %s: %s", code(string(arm.Verdict)), code(arm.Reason))
	}
	m.say("The signature appeared in %s.", b.tally(fault, verdict.Reproduced))
	for _, check := range arm.Findings() {
		label := map[string]string{"fault": "The fault, ", "invariant": "The invariant ", verdict.BinaryKind: "The reporter's "}[check.Kind]
		m.say("%s%s: **%s**, in %s", label, code(b.shown.Title(check)), prose(string(check.Status)), code(check.Evidence))
		lines := []string{brief(check.Detail)}
		for _, nearest := range check.Nearest {
			lines = append(lines, "nearest, line "+nearest)
		}
		m.fenced("text", strings.Join(lines, "\n"))
	}
}

func (b bundle) expected(m *markdown) {
	arm := b.shown.Result.Arms[control]
	switch arm.Verdict {
	case verdict.Held:
		m.say("That the steps succeed and leave a healthy cluster, as they do without the fault.")
	case verdict.Violated:
		m.say("That the steps succeed and leave a healthy cluster. **They did not without the fault either, so it may not be the cause:** %s", code(arm.Reason))
	default:
		m.say("That the steps succeed and leave a healthy cluster. **This run does not show that they do without the fault:** %s", code(arm.Reason))
	}
	m.say("The control, a new cluster with the same steps but no fault, held in %s.%s", b.tally(control, verdict.Held), passed(arm))
}

func passed(arm artifacts.Arm) string {
	var names []string
	for _, check := range arm.Checks {
		if check.Kind == "invariant" && check.Status == verdict.Passed {
			names = append(names, code(check.Name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " These passed: " + strings.Join(names, ", ") + "."
}

func (b bundle) reproduce(m *markdown, recipe recipe) {
	steps := recipe.provoke()
	m.say("The cluster was this:")
	m.fenced("text", strings.Join(recipe.plan.DescribeCluster(), "\n"))
	for i, patch := range recipe.plan.Cluster.Patches {
		m.say("kubeadm had this patch on each node, as `%s/%s%d+%s.yaml`:", patchDir, patch.Target, i, patch.Type)
		m.fenced("yaml", patch.YAML)
	}
	if bytes.Contains(recipe.plan.Source, []byte(runs.Masked)) {
		m.say("The scenario had a key or a token where it now has %s.", code(runs.Masked))
	}
	all := slices.Concat(steps, recipe.remedy())
	needs := "Run the steps as root, in bash. The nodes are counted in the order in which they are made, and where a step has a variable such as `CP_0`, set it to the name of that Node."
	if mentions(all, "$RELEASES") {
		needs += " `RELEASES` is a directory that has kubeadm, the kubelet and kubectl of each release, as in `$RELEASES/" + recipe.plan.Targets()[0].String() +
			"/kubeadm`. The nodes have to have its images, or be able to pull them."
	}
	m.say("%s On each node, begin with this:", needs)
	m.fenced("bash", preamble(all))
	instruct(m, steps)
	if _, ok := recipe.script(); ok {
		m.say("`%s` in the archive has these steps as one script.", scriptFile)
	}
	m.say("Or let [relapse](https://github.com/relapse/relapse) do all of it, in the archive's directory:")
	m.fenced("sh", b.command())
	for _, c := range b.shown.Saved.Components {
		if c.Replaces != "" {
			m.say("**%s was a build of the reporter's**, in place of that of %s. It has the digest %s, and is not in the archive.", code(c.Name), code(c.Replaces), code(c.Digest))
		}
	}
}

// command has the versions, since the environment may have replaced those of the file.
func (b bundle) command() string {
	plan := b.shown.Plan
	variables := "KUBERNETES_VERSION_UPGRADE_FROM=" + plan.Cluster.Kubernetes.String()
	if targets := plan.Targets(); len(targets) == 1 {
		variables += " KUBERNETES_VERSION_UPGRADE_TO=" + targets[0].String()
	}
	command := fmt.Sprintf("%s relapse run ./%s@%s", variables, artifacts.ScenarioFile, plan.Case)
	for _, c := range b.shown.Saved.Components {
		if c.Replaces != "" {
			command += " --binary " + shell.Word(c.Name+"@"+c.Replaces+"=./"+c.Name)
		}
	}
	return command
}

func instruct(m *markdown, steps []instruction) {
	for _, step := range steps {
		label, note := "First", ""
		if step.number > 0 {
			label = fmt.Sprint("Step ", step.number)
		}
		if len(step.blocks) == 0 {
			note = " This has no short command, so take it by hand, or use relapse."
		}
		m.say("**%s.** %s.%s", label, prose(strings.ToUpper(step.title[:1])+step.title[1:]), note)
		for j := 0; j < len(step.blocks); {
			place, text := step.blocks[j].place, ""
			for ; j < len(step.blocks) && step.blocks[j].place == place; j++ {
				text += step.blocks[j].text + "\n"
			}
			m.fenced("bash", "# on "+place+"\n"+text)
		}
	}
}

var fidelities = map[string]string{
	"real-cause": "The fault is the cause of the incident.",
	"stand-in":   "The fault is a stand-in: it is not the incident's cause, but sets off the same mechanism.",
	"aftermath":  "The fault only brings about the state that the incident left, and says nothing of its cause.",
}

func (b bundle) more(m *markdown, recipe recipe) {
	run := b.shown
	m.say("**Fidelity:** %s. %s", code(run.Plan.Fidelity), fidelities[run.Plan.Fidelity])
	if steps := recipe.remedy(); len(steps) > 0 {
		m.say("**Remedy:** after these steps the broken cluster was healthy again in %s.%s", b.tally(recovery, verdict.Held), passed(run.Result.Arms[recovery]))
		instruct(m, steps)
	}
	for _, arm := range run.Result.Arms {
		for _, check := range arm.Checks {
			if check.Status == verdict.Waived {
				m.say("The %s arm waives %s: %s", arm.Name, code(check.Name), prose(check.Detail))
			}
		}
	}
	for _, change := range run.Changes() {
		m.say("**Judged again:** %s.", prose(change))
	}
	for _, reference := range run.Plan.References {
		m.say("See also %s", link(reference))
	}
	m.say("%s has the evidence of the run from %s. Its `report.html` has the timeline and the logs, and `relapse check` judges it again with no cluster.",
		code(b.name+archiveSuffix), run.Result.Start.UTC().Format(time.DateTime+" UTC"))
}

func (b bundle) versions(m *markdown) {
	result := b.shown.Result
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, c := range result.Components {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, c.Version, brief(strings.TrimSuffix(c.Source+"; stand-in: "+c.StandIn, "; stand-in: "))) // A Builder cannot fail.
	}
	_ = table.Flush()
	m.say("Kubernetes %s, on %s.", prose(strings.Join(result.Kubernetes, " to ")), cmp.Or(prose(clusterAPIOf(b.shown)), "kind"))
	host := result.Host
	m.fenced("text", fmt.Sprintf("%sLinux %s, %s, cgroup %s, %d CPUs, %d MiB, %s", &text, host.Kernel, host.Architecture, host.Cgroups, host.CPUs, host.MemoryMiB, host.Engine))
}

func clusterAPIOf(run *runs.Run) string {
	if run.Result.ClusterAPI == "" {
		return ""
	}
	return "Cluster API " + run.Result.ClusterAPI + " with its Docker provider"
}
