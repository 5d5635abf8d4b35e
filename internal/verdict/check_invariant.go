package verdict

import (
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "violated", Fields: "invariant",
		Doc: "That [invariant](results.md#invariants) does not hold. Unless it is one of safety, the trigger has to succeed first.",
	}, func(a scenario.Args) ViolatedCheck {
		return ViolatedCheck{a.Required("invariant").OneOf(scenario.Invariants()...)}
	})
}

type ViolatedCheck struct{ Invariant string }

func (c ViolatedCheck) String() string { return "the invariant " + c.Invariant + " does not hold" }

func (ViolatedCheck) traits() traits { return traits{needsRest: true} }

const notSoFar = "the arm did not get as far as its invariants"

func (want ViolatedCheck) judge(s saved, _ window) Check {
	if s.record.Deployment == nil && !slices.Contains(scenario.SafetyInvariants(), want.Invariant) || !invariants[want.Invariant].appliesTo(s) {
		return Check{Status: Absent, Detail: notSoFar, Evidence: s.pointer(evidence.RecordFile)}
	}
	check := invariantCheck(want.Invariant, s)
	check.Status = map[Status]Status{Failed: Matched, Passed: Absent, Waived: Absent, NotChecked: NotChecked, Unknown: NotChecked}[check.Status]
	return check
}
