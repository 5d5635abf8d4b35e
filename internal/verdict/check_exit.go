package verdict

import (
	"fmt"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "exit", Fields: "node container [code] [newSandbox=false]",
		Doc: "The container exited during the trigger, with `code` if given. `newSandbox` also wants its pod to have been given another sandbox.",
	}, func(a scenario.Args) ExitCheck {
		check := ExitCheck{Node: a.Node(), Container: a.Required("container").Label(), NewSandbox: a.Optional("newSandbox").Boolean()}
		if code := a.Optional("code"); code.Given() {
			check.Code = new(code.Integer(0, 0, 255))
		}
		return check
	})
}

type ExitCheck struct {
	Node, Container string
	// Code is nil when any will do.
	Code *int
	// NewSandbox also wants its pod to have been given another sandbox since.
	NewSandbox bool
}

func (c ExitCheck) String() string {
	text := fmt.Sprintf("%s on %s exits", c.Container, c.Node)
	if c.Code != nil {
		text += fmt.Sprintf(" with code %d", *c.Code)
	}
	return text + scenario.Either(c.NewSandbox, " and its pod gets another sandbox", "")
}

func (want ExitCheck) judge(s saved, trigger window) Check {
	check := Check{Status: Absent, Detail: "it did not exit while the trigger ran", Evidence: s.pointer(evidence.TimelineFile)}
	changes := s.timeline.changes(want.Node)
	if len(changes) == 0 {
		check.Status, check.Detail = NotChecked, fmt.Sprintf("the runtime of %s was not watched", want.Node)
	}
	for _, e := range trigger.of(changes) {
		c := e.Container
		if c == nil || c.ExitCode == nil || c.Name != want.Container {
			continue
		}
		check.Detail, check.Evidence = fmt.Sprintf("%.12s exited with %d", c.ID, *c.ExitCode), e.pointer()
		if want.Code != nil && *want.Code != *c.ExitCode {
			continue
		}
		if want.NewSandbox {
			i := slices.IndexFunc(changes, func(later entry) bool {
				made := later.Sandbox
				return made != nil && made.Ready && made.Pod == c.Pod && made.ID != c.Sandbox && !later.Time.Before(e.Time)
			})
			if i < 0 {
				check.Detail += ", and its pod got no other sandbox"
				continue
			}
			check.Detail += fmt.Sprintf(", and its pod got the sandbox %.12s", changes[i].Sandbox.ID)
		}
		check.Status = Matched
		break
	}
	return check
}
