// Package verdict judges an arm from its saved evidence alone. It imports no cluster code and never reads a clock.
package verdict

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// Verdict is how an arm ended.
type Verdict string

// The fault arm ends as one of the first five, the others as Held, Violated or Environment. Any arm may be Skipped.
const (
	Reproduced        Verdict = "reproduced"
	NotReproduced     Verdict = "not-reproduced"
	FailedDifferently Verdict = "failed-differently"
	FaultDidNotTake   Verdict = "fault-did-not-take"
	Environment       Verdict = "environment"
	Held              Verdict = "held"
	Violated          Verdict = "violated"
	Skipped           Verdict = "skipped"
)

// Void reports whether an arm that ended so put nothing to the test.
func (v Verdict) Void() bool { return v == Environment || v == FaultDidNotTake || v == Skipped }

// Status is how a check ended.
type Status string

// A part of the signature is Matched or Absent. Other checks are Passed or Failed. One whose evidence is
// missing is NotChecked, and one that ran past its budget is Unknown.
const (
	Matched    Status = "matched"
	Absent     Status = "absent"
	Passed     Status = "passed"
	Failed     Status = "failed"
	NotChecked Status = "not-checked"
	Unknown    Status = "unknown"
	Waived     Status = "waived"
)

// Check is one finding and where to see it.
type Check struct {
	// Kind is host, step, fault, signature, fix, invariant, binary or cause.
	Kind   string `json:"kind" redact:"name"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Evidence is a file, relative to result.json, with :LINE where one line shows it.
	Evidence string `json:"evidence" redact:"name"`
	// Nearest holds the lines that came closest to a pattern that missed.
	Nearest []string `json:"nearest,omitempty"`
}

// Arm is the judgement of one arm.
type Arm struct {
	Name    string  `json:"name" redact:"name"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
	Checks  []Check `json:"checks"`
	// Restored is true if the cluster, or on CAPD its management cluster, came from a snapshot.
	Restored bool `json:"restored,omitempty"`
	// Impact is nil but for a rehearsal that got as far as its upgrade.
	Impact *Impact `json:"impact,omitempty"`
	// Uncollected lists the logs and objects that could not be had.
	Uncollected []string `json:"uncollected,omitempty" redact:"cause"`
}

// Judge reads the named arm from a scenario's result directory.
func Judge(plan scenario.Plan, files fs.FS, name string) Arm {
	arm := Arm{Name: name, Checks: []Check{}}
	s, err := load(plan, files, name)
	if err == nil && s.record.Environment == "" {
		err = s.loadTimelines()
	}
	arm.Uncollected, arm.Restored = s.record.Uncollected, !s.record.Snapshot.IsZero()
	switch {
	case err != nil:
		arm.Verdict, arm.Reason = Environment, "the evidence cannot be read: "+err.Error()
	case s.record.Environment != "":
		arm.Verdict, arm.Reason = Environment, s.record.Environment
		// Only a loss is worth telling of such an arm.
		if safety := arm; s.after != nil && s.loadTimelines() == nil {
			if safety.judgeSafety(s); safety.Verdict != Environment {
				arm = safety
			}
		}
	default:
		arm.judge(s)
	}
	return arm
}

func (a *Arm) judge(s saved) {
	harm := a.harm()
	// A starved cluster shows the symptoms of many incidents, so no signature counts on one.
	switch starved := a.add(hostChecks(s)); {
	case starved != nil:
		a.Verdict, a.Reason = Environment, starved.String()
	case s.record.Unready != "":
		a.overrule(a.add([]Check{unready(s)}), harm)
	case a.Name == evidence.Fault:
		a.judgeFault(s)
	case isRehearsal(s):
		a.judgeRehearsal(s)
		a.Impact = impactOf(s)
	default:
		a.judgeHealthy(s)
	}
	if a.Verdict == harm && s.record.Unpullable != "" {
		a.Verdict, a.Reason = Environment, s.record.Unpullable+"; so this says nothing of Kubernetes: "+a.Reason
	}
	// A failure may come before a build's turn, but a success says nothing of one that never ran.
	if unseen := a.add(binaryChecks(s)); a.Verdict == Held || a.Verdict == NotReproduced {
		a.overrule(unseen, Environment)
	}
	// The Machine got no container, so all that failed after it follows from that.
	if surplus := surplusCheck(s); surplus != nil {
		a.lead(*surplus)
	}
	a.judgeSafety(s)
}

// harm is the arm's verdict for something that is wrong, and is not the signature.
func (a *Arm) harm() Verdict {
	if a.Name == evidence.Fault {
		return FailedDifferently
	}
	return Violated
}

func (a *Arm) judgeFault(s saved) {
	if bad := a.add(stepChecks("fault", s.plan.Fault, s)); bad != nil {
		a.Verdict, a.Reason = FaultDidNotTake, bad.String()
		return
	}
	switch miss := a.add(signatureChecks(s)); {
	case miss == nil:
		a.Verdict, a.Reason = Reproduced, "the fault took hold and every part of the signature matched"
	case miss.Status == NotChecked:
		a.Verdict, a.Reason = Environment, miss.String()
	default:
		steps, clean := stepChecks("step", s.plan.Trigger, s), "the fault took hold, yet the trigger succeeded and the invariants hold"
		if fix, checks := matchingFix(s); fix != nil {
			a.add(checks)
			steps, s.plan.Waived = excuse(steps, *fix, s.plan), fix.WaivedWith(s.plan.Waived)
			clean = "the fault took hold, the invariants hold, and the arm ended as the scenario says that a fix does: " + fix.Summary
		}
		bad := a.add(steps)
		// The last look of an arm that had reproduced the bug is from the middle of it, and proves no other harm.
		if bad == nil && s.record.Rest == nil {
			a.Verdict, a.Reason = Environment, miss.String()+"; the arm did not wait for rest, so the invariants were not checked"
			return
		}
		if bad == nil {
			bad = a.add(invariantChecks(s))
		}
		if late := lateFault(s); bad == nil && late != nil {
			a.Verdict, a.Reason = FaultDidNotTake, fmt.Sprintf("step %d took hold only after the trigger had ended", late.Number)
			return
		}
		a.Verdict, a.Reason = NotReproduced, clean
		a.overrule(bad, FailedDifferently)
	}
}

// judgeHealthy judges the control and recovery arms, in which nothing should be wrong.
func (a *Arm) judgeHealthy(s saved) {
	steps := s.plan.Remedy
	if a.Name == evidence.Control {
		steps = s.plan.Trigger
		switch miss := a.add(signatureChecks(s)); {
		case miss == nil:
			a.Verdict, a.Reason = Violated, "the signature appears without the fault, so the fault is not its cause"
			return
		case miss.Status == NotChecked:
			a.Verdict, a.Reason = Environment, miss.String()
			return
		}
	} else if recurs(s.plan) && a.add(signatureChecks(s)) == nil {
		a.Verdict, a.Reason = Violated, "the signature is still there after the remedy"
		return
	}
	a.Verdict, a.Reason = Held, "every step succeeded and the invariants hold"
	a.overrule(a.add(slices.Concat(stepChecks("step", steps, s), invariantChecks(s))), Violated)
}

// add records checks. It returns the first that was seen not to hold, or else the first that could not be made.
func (a *Arm) add(checks []Check) *Check {
	a.Checks = append(a.Checks, checks...)
	for _, statuses := range [][]Status{{Failed, Absent}, {NotChecked, Unknown}} {
		if i := slices.IndexFunc(checks, func(c Check) bool { return slices.Contains(statuses, c.Status) }); i >= 0 {
			return &checks[i]
		}
	}
	return nil
}

// overrule replaces a good verdict if a check did not hold. One that could not be made proves no harm either.
func (a *Arm) overrule(bad *Check, harm Verdict) {
	if bad == nil {
		return
	}
	a.Verdict, a.Reason = harm, bad.String()
	if bad.Status == NotChecked || bad.Status == Unknown {
		a.Verdict = Environment
	}
}

func (c Check) String() string { return fmt.Sprintf("%s: %s: %s", c.Name, c.Status, c.Detail) }

// AsExpected reports whether an arm ended as the plan says that it should.
func AsExpected(plan scenario.Plan, arm Arm) bool {
	switch {
	case arm.Name == evidence.Fault:
		return arm.Verdict == Verdict(plan.Expect) && !slices.ContainsFunc(arm.Checks, Check.unsafe)
	case arm.Name == evidence.Recovery && arm.Verdict == Skipped:
		return len(plan.Remedy) == 0 || Verdict(plan.Expect) != Reproduced
	default:
		return arm.Verdict == Held
	}
}
