// Package verdict judges an arm from its saved evidence alone. It imports no cluster code and never reads a clock.
package verdict

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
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

// Status is how a check ended.
type Status string

// A part of the signature is Matched or Absent. Other checks are Passed or Failed.
const (
	Matched    Status = "matched"
	Absent     Status = "absent"
	Passed     Status = "passed"
	Failed     Status = "failed"
	NotChecked Status = "not-checked"
	Waived     Status = "waived"
)

// Check is one finding and where to see it.
type Check struct {
	// Kind is step, fault, signature or invariant.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Evidence is a file, relative to result.json, with :LINE where one line shows it.
	Evidence string `json:"evidence"`
	// Nearest holds the lines that came closest to a pattern that missed.
	Nearest []string `json:"nearest,omitempty"`
}

// Arm is the judgement of one arm.
type Arm struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
	Checks  []Check `json:"checks"`
	// Uncollected lists the logs and objects that could not be had.
	Uncollected []string `json:"uncollected,omitempty"`
}

// saved is an arm's evidence. A State is nil if it was never saved.
type saved struct {
	files         fs.FS
	arm           string
	record        evidence.Record
	before, after *evidence.State
}

func (s saved) pointer(file string) string { return path.Join(s.arm, file) }

// Judge reads the named arm from a scenario's result directory.
func Judge(plan scenario.Plan, files fs.FS, name string) Arm {
	arm := Arm{Name: name, Checks: []Check{}}
	s, err := load(files, name)
	arm.Uncollected = s.record.Uncollected
	switch {
	case err != nil:
		arm.Verdict, arm.Reason = Environment, "the evidence cannot be read: "+err.Error()
	case s.record.Environment != "":
		arm.Verdict, arm.Reason = Environment, s.record.Environment
	case name == evidence.Fault:
		arm.judgeFault(plan, s)
	default:
		arm.judgeHealthy(plan, s)
	}
	return arm
}

func load(files fs.FS, arm string) (saved, error) {
	s := saved{files: files, arm: arm}
	if err := read(s, evidence.RecordFile, &s.record); err != nil {
		return s, err
	}
	for _, err := range []error{read(s, evidence.BeforeFile, &s.before), read(s, evidence.AfterFile, &s.after)} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	return s, nil
}

func read[T any](s saved, file string, into *T) error {
	data, err := fs.ReadFile(s.files, s.pointer(file))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.pointer(file), err)
	}
	return nil
}

func (a *Arm) judgeFault(plan scenario.Plan, s saved) {
	if bad := a.add(stepChecks("fault", plan.Fault, s)); bad != nil {
		a.Verdict, a.Reason = FaultDidNotTake, bad.String()
		return
	}
	switch miss := a.add(signatureChecks(plan, s)); {
	case miss == nil:
		a.Verdict, a.Reason = Reproduced, "the fault took hold and every part of the signature matched"
	case miss.Status == NotChecked:
		a.Verdict, a.Reason = Environment, miss.String()
	default:
		bad := a.add(stepChecks("step", plan.Trigger, s))
		if bad == nil {
			bad = a.add(invariantChecks(plan, s))
		}
		a.Verdict, a.Reason = NotReproduced, "the fault took hold, yet the trigger succeeded and the invariants hold"
		a.overrule(bad, FailedDifferently)
	}
}

// judgeHealthy judges the control and recovery arms, in which nothing should be wrong.
func (a *Arm) judgeHealthy(plan scenario.Plan, s saved) {
	steps := plan.Remedy
	if a.Name == evidence.Control {
		steps = plan.Trigger
		switch miss := a.add(signatureChecks(plan, s)); {
		case miss == nil:
			a.Verdict, a.Reason = Violated, "the signature appears without the fault, so the fault is not its cause"
			return
		case miss.Status == NotChecked:
			a.Verdict, a.Reason = Environment, miss.String()
			return
		}
	}
	a.Verdict, a.Reason = Held, "every step succeeded and the invariants hold"
	a.overrule(a.add(slices.Concat(stepChecks("step", steps, s), invariantChecks(plan, s))), Violated)
}

// add records checks. It returns the first that was seen not to hold, or else the first that could not be made.
func (a *Arm) add(checks []Check) *Check {
	a.Checks = append(a.Checks, checks...)
	for _, statuses := range [][]Status{{Failed, Absent}, {NotChecked}} {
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
	if bad.Status == NotChecked {
		a.Verdict = Environment
	}
}

func (c Check) String() string { return fmt.Sprintf("%s: %s: %s", c.Name, c.Status, c.Detail) }

// AsExpected reports whether an arm ended as the plan says that it should.
func AsExpected(plan scenario.Plan, arm Arm) bool {
	switch {
	case arm.Name == evidence.Fault:
		return arm.Verdict == Verdict(plan.Expect)
	case arm.Name == evidence.Recovery && arm.Verdict == Skipped:
		return len(plan.Remedy) == 0 || Verdict(plan.Expect) != Reproduced
	default:
		return arm.Verdict == Held
	}
}
