package bundle

import (
	"strings"

	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// rehearsed takes the place of happened.
func (b bundle) rehearsed(m *document) {
	result, arm := b.shown.Result, b.shown.Result.Lead()
	m.Say("The upgrade from %s was rehearsed, and ended as %s: %s", markdown.Prose(strings.Join(result.Kubernetes, " to ")), markdown.Code(string(arm.Verdict)), markdown.Code(arm.Reason))
	m.Say("It held in %s.", b.tally(0, verdict.Held))
	b.findings(m, arm)
	if arm.Impact != nil {
		for _, part := range arm.Impact.Parts() {
			m.Say("%s:", part.Title)
			m.Fenced("text", strings.Join(part.Lines, "\n"))
		}
	}
}

// brought tells of the reporter's own files, which the archive cannot have, as they may hold keys.
func (b bundle) brought(m *document) {
	if !b.shown.Plan.NamesFiles() {
		return
	}
	m.Say("**The files that the reporter's cluster and steps name are not in the archive.** Ask for them, and put them beside its `scenario.yaml`.")
	if replaced := b.shown.Result.Replaced; len(replaced) > 0 {
		m.Say("This could not apply as it was, and was replaced:")
		m.Fenced("text", strings.Join(scenario.Each(replaced, kubeadm.Replacement.String), "\n"))
	}
}
