package verdict

import (
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/scenario"
)

// judgeSafety adds the safety invariants to an arm that has not come as far as its invariants, and leads with one that
// is broken. No fault, failed step or busy host excuses that.
func (a *Arm) judgeSafety(s saved) {
	for _, name := range scenario.SafetyInvariants() {
		judged := slices.ContainsFunc(a.Checks, func(c Check) bool { return c.Kind == invariantKind && c.Name == name })
		if !judged && s.after != nil && invariants[name].appliesTo(s) {
			a.Checks = append(a.Checks, invariantCheck(name, s))
		}
	}
	if i := slices.IndexFunc(a.Checks, Check.unsafe); i >= 0 {
		a.lead(a.Checks[i])
	}
}

func (c Check) unsafe() bool {
	return c.Kind == invariantKind && c.Status == Failed && slices.Contains(scenario.SafetyInvariants(), c.Name)
}

// lead puts a finding first, among the checks and in the reason. A bug that was reproduced stays so.
func (a *Arm) lead(finding Check) {
	a.Checks = slices.DeleteFunc(a.Checks, func(c Check) bool { return c.Kind == finding.Kind && c.Name == finding.Name })
	a.Checks = slices.Insert(a.Checks, 0, finding)
	if a.Verdict == Held || a.Verdict == NotReproduced || strings.HasPrefix(a.Reason, finding.Name+": ") {
		a.Reason = finding.String()
	} else {
		a.Reason = finding.String() + "; besides, " + a.Reason
	}
	if a.Verdict != Reproduced {
		a.Verdict = a.harm()
	}
}
