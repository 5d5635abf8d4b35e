package verdict

import (
	"fmt"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func exitSignature(want scenario.ExitCheck, trigger window, s saved) Check {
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
