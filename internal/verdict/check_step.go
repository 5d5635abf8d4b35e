package verdict

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "step", Fields: "id [fails] [exitCode] [output] [takesAtLeast]",
		Doc: "The trigger step `id` failed (`fails: true`) or succeeded (`false`), was a `command` that gave that code, printed a line that matches `output`, and took that long. It needs at least one of those.",
	}, func(a scenario.Args) StepCheck {
		check := StepCheck{
			ID:           a.TriggerStepIn(a.Required("id")),
			Fails:        a.Optional("fails").OptionalBoolean(),
			Output:       a.Optional("output").Pattern(),
			TakesAtLeast: a.Optional("takesAtLeast").Duration(0),
		}
		if code := a.Optional("exitCode"); code.Given() {
			if check.ExitCode = new(code.Integer(0, 0, 255)); check.Fails != nil && !a.Optional("fails").Flawed() && *check.Fails != (*check.ExitCode != 0) {
				code.Failf("exitCode %d contradicts fails", *check.ExitCode)
			}
			a.DemandOfSteps(code, func(s scenario.Scope) error {
				if slices.ContainsFunc(s.Trigger, func(step scenario.Step) bool {
					return step.ID == check.ID && check.ID != "" && !s.Flawed(step) && (step.Kind != "command" || step.Fault)
				}) {
					return errors.New("exitCode is only for a command without confirm; for another step, write fails")
				}
				return nil
			})
		}
		if check == (StepCheck{ID: check.ID}) {
			a.Failf("step needs at least one of fails, output, takesAtLeast, exitCode")
		}
		return check
	})
}

type StepCheck struct {
	ID string
	// Fails is nil when either outcome will do.
	Fails *bool
	// ExitCode is that of a command. It is nil when any will do.
	ExitCode *int
	// Output must match one line. It is nil when the output does not matter.
	Output       *regexp.Regexp
	TakesAtLeast time.Duration
}

func (c StepCheck) String() string {
	var claims []string
	if c.Fails != nil {
		claims = append(claims, scenario.Either(*c.Fails, "fails", "succeeds"))
	}
	if c.ExitCode != nil {
		claims = append(claims, fmt.Sprintf("exits with %d", *c.ExitCode))
	}
	if c.Output != nil {
		claims = append(claims, "prints a line matching "+scenario.QuotePattern(c.Output))
	}
	if c.TakesAtLeast != 0 {
		claims = append(claims, "takes at least "+scenario.Short(c.TakesAtLeast))
	}
	return fmt.Sprintf("step %s %s", c.ID, strings.Join(claims, " and "))
}

func (c StepCheck) Failure() (step string, explained bool) {
	return scenario.Either(c.Fails != nil && *c.Fails || c.ExitCode != nil && *c.ExitCode != 0, c.ID, ""), c.Output != nil
}

func (StepCheck) traits() traits { return traits{once: true} }

func (c StepCheck) reads(file string) (*regexp.Regexp, logs.Parser) {
	if isAt("steps/*", file) && strings.HasSuffix(file, "-"+c.ID+".log") {
		return c.Output, wholeLine
	}
	return nil, nil
}

func (want StepCheck) judge(s saved, _ window) Check {
	i := slices.IndexFunc(s.record.Steps, func(step evidence.Step) bool { return step.ID == want.ID })
	if i < 0 {
		return Check{Status: Absent, Detail: "the step did not run", Evidence: s.pointer(evidence.RecordFile)}
	}
	step := s.record.Steps[i]
	check := Check{Status: Matched, Detail: "the step succeeded", Evidence: s.pointer(step.Log)}
	if step.Error != "" {
		check.Detail = "the step failed"
	}
	if want.Fails != nil && *want.Fails != (step.Error != "") {
		check.Status = Absent
		return check
	}
	if step.ExitCode != nil {
		check.Detail += fmt.Sprintf(" with exit code %d", *step.ExitCode)
	}
	// A step can fail with no program to blame, as when its deadline passes.
	if code := want.ExitCode; code != nil && (*code != 0 || step.Error != "") && (step.ExitCode == nil || *step.ExitCode != *code) {
		check.Status = Absent
		return check
	}
	if want.TakesAtLeast > 0 {
		check.Detail += " after " + duration(step.Seconds).String()
	}
	if duration(step.Seconds) < want.TakesAtLeast {
		check.Status = Absent
		return check
	}
	if want.Output == nil {
		return check
	}
	near := nearTo(want.Output)
	if found, err := s.search(&check, check.Evidence, near, anyLine); err != nil {
		check.Status, check.Detail = NotChecked, err.Error()
	} else if !found {
		check.Status, check.Detail, check.Nearest = Absent, check.Detail+", and no line matches", near.lines()
	}
	return check
}
