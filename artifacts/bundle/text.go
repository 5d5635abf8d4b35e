package bundle

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// document is a bug report that is being written. It is redacted, but for its shell.
type document struct {
	bundle
	// copied is the shown run as the archive has it. Lines of logs come from there, as it has been redacted.
	copied *runs.Run
	// record is that of its tested arm.
	record evidence.Record
	recipe recipe

	markdown.Text
	done markdown.Text
}

// text has, after its opening, the sections of Kubernetes' form for a bug.
func (b bundle) text(copied *runs.Run, record evidence.Record, recipe recipe) string {
	m := &document{bundle: b, copied: copied, record: record, recipe: recipe}
	m.opening()
	m.Say("### How can we reproduce it by hand?")
	m.byHand()
	m.Say("%s", happenedHeading)
	m.happened()
	m.Say("### What did you expect to happen?")
	m.expected()
	m.Say("### Anything else we need to know?")
	m.more()
	m.Say("### Versions")
	m.versions()
	m.flush()
	return strings.TrimSuffix(m.done.String(), "\n")
}

func (m *document) flush() {
	m.done.WriteString(redact.Text(m.String()))
	m.Reset()
}

// shell adds commands of the recipe, whose plan has been redacted already.
func (m *document) shell(text string) {
	m.flush()
	m.done.Fenced("bash", text)
}

// began reports whether the shown run got as far as a section.
func (m *document) began(section string) bool {
	return slices.ContainsFunc(m.record.Steps, func(step evidence.Step) bool { return step.Section == section })
}

// folded keeps what few readers need out of the others' way.
func (m *document) folded(summary string, content func()) {
	m.Say("<details><summary>%s</summary>", summary)
	content()
	m.Say("</details>")
}

func (m *document) happened() {
	arm := m.shown.Result.Tested()
	var last []string
	if step := m.recipe.failed; step.Number > 0 {
		if last = lastLines(m.copied, arm.Name, step); len(last) > 0 {
			m.Say("The output of step %d ends as follows. %s has all of it.", step.Number, markdown.Code(arm.Name+"/"+step.Log))
			m.Fenced("text", strings.Join(last, "\n"))
		}
	}
	// A check may have cut a line short, in the middle of a secret that only the copy has masked.
	if masked := m.copied.Result.Tested(); masked.Verdict == arm.Verdict {
		arm = masked
	}
	findings := arm.Findings()
	if len(findings) == 0 {
		m.Say("The run ended as %s: %s", markdown.Code(string(arm.Verdict)), reason(arm))
	}
	var probes []verdict.Check
	for _, check := range findings {
		if check.Kind == "fault" && check.Status == verdict.Passed {
			probes = append(probes, check)
		} else {
			m.finding(check, last)
		}
	}
	if probes != nil {
		m.folded("What was seen of the fault itself", func() {
			for _, check := range probes {
				m.finding(check, nil)
			}
		})
	}
	if arm.Impact != nil {
		for _, part := range arm.Impact.Parts() {
			m.Say("%s:", part.Title)
			m.Fenced("text", strings.Join(part.Lines, "\n"))
		}
	}
}

var outcomes = map[verdict.Status]string{
	verdict.Matched: "Seen", verdict.Absent: "Predicted, but not seen", verdict.Passed: "Confirmed", verdict.Failed: "Failed",
	verdict.NotChecked: "Not checked", verdict.Unknown: "Undecided",
}

// finding leaves out a line that has just been shown.
func (m *document) finding(check verdict.Check, shown []string) {
	name := scenario.Either(check.Kind == "invariant", "the check ", "") + m.recipe.numbered(check.Name)
	for _, step := range m.recipe.Plan.Steps() {
		if check.Name == verdict.StepName(step) {
			name = fmt.Sprintf("step %d, %s", step.Number, m.recipe.does(step))
		}
	}
	m.Say("**%s:** %s (%s).", outcomes[check.Status], sentence(name), markdown.Code(check.Evidence))
	lines := []string{excerpt(check.Detail)}
	for _, nearest := range check.Nearest {
		lines = append(lines, "nearest, line "+nearest)
	}
	if len(lines) > 1 || !slices.Contains(shown, lines[0]) {
		m.Fenced("text", strings.Join(lines, "\n"))
	}
}

func (m *document) expected() {
	if m.shown.Plan.Rehearsal {
		m.Say("That the upgrade succeeds, and leaves the cluster and its workloads as healthy as they were.")
		return
	}
	const hope = "That the steps succeed and leave a healthy cluster"
	switch arm := m.controlArm(); arm.Verdict {
	case verdict.Held:
		m.Say("%s, as they do without the fault.%s", hope, passed("On a new cluster with no fault", arm))
	case verdict.Violated:
		m.Say("%s. **They failed without the fault:** %s", hope, reason(arm))
	default:
		m.Say("%s. **None of these runs shows that they do without the fault:** %s", hope, reason(arm))
	}
	for _, fix := range m.recipe.Plan.Fixes {
		m.Say("This would do as well: %s", prose(fix.Summary))
	}
}

func passed(when string, arm artifacts.Arm) string {
	var names []string
	for _, check := range arm.Checks {
		if check.Kind == "invariant" && check.Status == verdict.Passed {
			names = append(names, markdown.Code(check.Name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " " + when + ", these checks passed: " + strings.Join(names, ", ") + "."
}

func (m *document) more() {
	run := m.shown
	m.otherFailures()
	// A remedy is for the failure that the scenario describes.
	if list := m.recipe.remedy(); len(list) > 0 && run.Result.Tested().Verdict == verdict.Reproduced {
		m.Say("**Remedy:** %s. %s", sentence(capital(strings.Join(scenario.Each(m.recipe.Plan.Remedy, m.recipe.title), "; "))), m.recovered())
		m.folded("The remedy's commands", func() { m.instruct(list) })
	}
	for _, arm := range run.Result.Arms {
		for _, check := range arm.Checks {
			if check.Status == verdict.Waived {
				m.Say("The %s arm waives %s: %s", arm.Name, markdown.Code(check.Name), prose(redact.Text(check.Detail)))
			}
		}
	}
	for _, change := range run.Changes() {
		m.Say("**Judged again:** %s.", prose(change))
	}
	for _, reference := range m.recipe.Plan.References {
		m.Say("See also %s", markdown.Link(reference))
	}
	m.Say("%s has the evidence of the run from %s, and the files that this report names. Its `report.html` has the timeline and the logs, and %s",
		markdown.Code(m.name+archiveSuffix), run.Result.Start.UTC().Format(time.DateTime+" UTC"), lastWords)
}

func (m *document) recovered() string {
	if !m.ran(recovery) {
		return "**None of these runs has tried it.**"
	}
	text, arm := "After that the cluster was healthy again in "+m.tally(recovery, verdict.Held)+".", m.shown.Result.Arms[recovery]
	if arm.Verdict != verdict.Held {
		return fmt.Sprintf("%s In the run that is shown it ended as %s: %s", text, markdown.Code(string(arm.Verdict)), reason(arm))
	}
	return text + passed("In the run that is shown", arm)
}

// otherFailures names each way in which another run broke, once.
func (m *document) otherFailures() {
	var told []string
	if arm := m.shown.Result.Tested(); unpredicted(arm) {
		told = append(told, failure(arm).Name)
	}
	for _, run := range m.runs {
		if arm := run.Result.Tested(); unpredicted(arm) && !slices.Contains(told, failure(arm).Name) {
			told = append(told, failure(arm).Name)
			m.Say("**In another run,** %s: %s", sentence(m.recipe.subject(failure(arm))), markdown.Code(complaint(run)))
		}
	}
}

func (m *document) versions() {
	result, host := m.shown.Result, m.shown.Result.Host
	m.Say("%s.", m.platform())
	m.Say("The host: %s.", prose(fmt.Sprintf("Linux %s, %s, cgroup %s, %d CPUs, %d MiB, %s", host.Kernel, host.Architecture, host.Cgroups, host.CPUs, host.MemoryMiB, host.Engine)))
	if len(result.Components) > 0 {
		m.folded("Each component, and where it came from", func() { m.Fenced("text", components(result.Components)) })
	}
}

func components(all []release.Component) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, c := range all {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, c.Version, markdown.Brief(strings.TrimSuffix(c.Source+"; stand-in: "+c.StandIn, "; stand-in: "))) // A Builder cannot fail.
	}
	_ = table.Flush()
	return text.String()
}
