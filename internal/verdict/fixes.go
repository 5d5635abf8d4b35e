package verdict

import (
	"slices"

	"github.com/relapse/relapse/internal/scenario"
)

// FixKind is the kind of the checks by which a fault arm is seen to end as a scenario says that a fix does.
const FixKind = "fix"

// matchingFix returns the first of the plan's fixes of which every check matches.
func matchingFix(s saved) (*scenario.Fix, []Check) {
	first := len(s.plan.Signature)
	for _, fix := range s.plan.Fixes {
		checks := patternChecks(FixKind, fix.Checks, first, s)
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.Status != Matched }) {
			return &fix, checks
		}
		first += len(fix.Checks)
	}
	return nil, nil
}

// excuse waives the failure of a trigger step that a fix wants to fail, and the steps which that kept from running.
func excuse(steps []Check, fix scenario.Fix, plan scenario.Plan) []Check {
	failed := slices.IndexFunc(steps, func(c Check) bool { return c.Status == Failed })
	if failed >= 0 && fix.Fails(plan.Trigger[failed].ID) {
		for i := failed; i < len(steps); i++ {
			steps[i].Status, steps[i].Detail = Waived, "as the fix has it: "+steps[i].Detail
		}
	}
	return steps
}

// ShowsFix reports whether the arm ended as one of the plan's fixes says.
func (a Arm) ShowsFix() bool {
	return slices.ContainsFunc(a.Checks, func(c Check) bool { return c.Kind == FixKind })
}
