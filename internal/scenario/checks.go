package scenario

import (
	"fmt"
	"strings"
)

var checkKinds = []string{StepCheck{}.Kind(), RunningImageCheck{}.Kind()}

// Kind implements Check.
func (StepCheck) Kind() string { return "step" }

// Kind implements Check.
func (RunningImageCheck) Kind() string { return "runningImage" }

// String implements Check.
func (c StepCheck) String() string {
	var claims []string
	if c.Fails != nil && *c.Fails {
		claims = append(claims, "fails")
	} else if c.Fails != nil {
		claims = append(claims, "succeeds")
	}
	if c.Output != nil {
		claims = append(claims, fmt.Sprintf("prints a line matching `%s`", c.Output))
	}
	return fmt.Sprintf("step %s %s", c.ID, strings.Join(claims, " and "))
}

// String implements Check.
func (c RunningImageCheck) String() string {
	if c.Unchanged {
		return fmt.Sprintf("%s on %s runs the same image as before the fault", c.Container, c.Node)
	}
	return fmt.Sprintf("%s on %s runs another image than before the fault", c.Container, c.Node)
}

// draftCheck is a check and the line that names its step, if it has one.
type draftCheck struct {
	Check
	idLine int
}

// signature is a list of checks and the line of its key.
type signature struct {
	checks []draftCheck
	line   int
}

func (v value) signature(fallback signature) signature {
	if !v.given() {
		return fallback
	}
	s := signature{line: v.line}
	for _, item := range v.items("a check") {
		switch check := item.mapping("check", checkKinds...).exactlyOne(checkKinds); check.name {
		case StepCheck{}.Kind():
			s.checks = append(s.checks, check.stepCheck())
		case RunningImageCheck{}.Kind():
			s.checks = append(s.checks, draftCheck{Check: check.runningImageCheck()})
		}
	}
	return s
}

func (v value) stepCheck() draftCheck {
	args := v.mapping("field", "id", "fails", "output")
	id := args.required("id")
	check := StepCheck{ID: id.label(), Output: args.optional("output").pattern()}
	if fails := args.optional("fails"); fails.given() {
		check.Fails = new(fails.boolean())
	}
	if check.Fails == nil && check.Output == nil {
		v.failf("step needs fails, output or both")
	}
	return draftCheck{check, id.line}
}

func (v value) runningImageCheck() RunningImageCheck {
	args := v.mapping("field", "node", "container", "unchanged")
	return RunningImageCheck{
		Node:      args.required("node").nodeName(),
		Container: args.required("container").label(),
		Unchanged: args.required("unchanged").boolean(),
	}
}
