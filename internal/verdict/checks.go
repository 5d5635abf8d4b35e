package verdict

import (
	"errors"
	"fmt"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// check is a part of a signature or of a fix. Each has a file check_NAME.go, which registers it.
type check interface {
	scenario.Check
	// judge is for a check that has no role left in it. It gives the Status, the Detail and the Evidence.
	judge(s saved, trigger window) Check
}

func register[T check](kind scenario.Kind, parse func(scenario.Args) T) {
	scenario.Must(scenario.RegisterCheck(kind, func(a scenario.Args) scenario.Check { return parse(a) }))
}

// traits are what a check may say of itself, with a method of that name.
type traits struct {
	// once is for a check about a step or about the state before the fault, and not about a span of time.
	once bool
	// needsRest is for one that can be judged only once the cluster has come to rest.
	needsRest bool
	// needsLogs is for one that reads what is collected from the cluster at the end of an arm.
	needsLogs bool
}

func traitsOf(check scenario.Check) traits {
	if has, ok := check.(interface{ traits() traits }); ok {
		return has.traits()
	}
	return traits{}
}

// NeedsRest reports whether a plan's signature can be judged only once the cluster has come to rest.
func NeedsRest(plan scenario.Plan) bool {
	return slices.ContainsFunc(plan.Signature, func(check scenario.Check) bool { return traitsOf(check).needsRest })
}

// NeedsLogs reports whether a check reads what is collected from the cluster at the end of an arm.
func NeedsLogs(check scenario.Check) bool { return traitsOf(check).needsLogs }

// RulesOut reports whether an arm lacks a part of the signature that no log could supply.
func RulesOut(plan scenario.Plan, arm Arm) bool {
	return slices.ContainsFunc(plan.Signature, func(part scenario.Check) bool {
		absent := func(c Check) bool { return c.Kind == "signature" && c.Name == part.String() && c.Status == Absent }
		return !NeedsLogs(part) && slices.ContainsFunc(arm.Checks, absent)
	})
}

// recurs reports whether a signature can still be there after the remedy.
func recurs(plan scenario.Plan) bool {
	return !slices.ContainsFunc(plan.Signature, func(check scenario.Check) bool { return traitsOf(check).once })
}

func signatureChecks(s saved) []Check { return patternChecks("signature", s.plan.Signature, 0, s) }

// patternChecks judges those of the plan's checks that begin at the index first.
func patternChecks(kind string, parts []scenario.Check, first int, s saved) (checks []Check) {
	for i, part := range parts {
		s.check = s.plan.AsRan(first + i)
		check := signatureCheck(part, s)
		check.Kind, check.Name = kind, part.String()
		checks = append(checks, check)
	}
	return checks
}

func signatureCheck(part scenario.Check, s saved) Check {
	trigger, ran := signatureWindow(s)
	var picked string
	part, err := scenario.Bind(part, func(role string) (string, error) {
		node, err := lastWith(role, trigger, s)
		picked = fmt.Sprintf("the %s was %s: ", role, node)
		return node, err
	})
	if err != nil {
		check := Check{Status: Absent, Detail: err.Error(), Evidence: s.pointer(evidence.TimelineFile)}
		if ran && errors.Is(err, ErrUnseen) {
			check.Status = NotChecked
		}
		return check
	}
	if !ran && !traitsOf(part).once {
		return Check{Status: Absent, Detail: picked + "the trigger did not run", Evidence: s.pointer(evidence.RecordFile)}
	}
	judged := part.(check).judge(s, trigger)
	judged.Detail = picked + judged.Detail
	return judged
}

func (s saved) hostname(name string) string {
	for _, state := range []*evidence.State{s.before, s.after} {
		if state == nil {
			continue
		}
		if i := slices.IndexFunc(state.Nodes, func(n evidence.Node) bool { return n.Name == name }); i >= 0 {
			return state.Nodes[i].Hostname
		}
	}
	return ""
}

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
