package steps

import (
	"context"
	"errors"

	"github.com/relapse/relapse/internal/scenario"
)

// lasting is a step whose whole effect may be in the files of a snapshot, and whose probe needs nothing of its Inject.
type lasting interface {
	// lasts names what the step sets, if it sets anything, and reports whether that outlasts a restore.
	lasts() (setting string, ok bool)
}

// Lasting returns those first steps of arrange that a snapshot can stand for. They end with a waitSettled, so the
// cluster is known to work after them.
func Lasting(arrange []scenario.Step) (steps []scenario.Step) {
	set := map[string]bool{}
	for i, step := range arrange {
		setting, lasts := "", false
		if action, is := step.Action.(lasting); is {
			setting, lasts = action.lasts()
		}
		_, hasRole := scenario.Bind(step.Action, func(string) (string, error) { return "", errors.ErrUnsupported })
		// With an id it may be healed, or its output may be checked. Of two values of a setting, only the last can be confirmed.
		if !lasts || step.ID != "" || hasRole != nil || set[setting] {
			// A wait may be for a line that the step before it has set off.
			if _, waits := step.Action.(WaitFor); waits && len(steps) == i {
				return nil
			}
			break
		}
		if step.Fault {
			set[setting] = true
		} else if len(set) > 0 {
			steps = arrange[:i+1]
		}
	}
	return steps
}

// Recall confirms a step that was taken before the cluster's snapshot.
func (x *Executor) Recall(ctx context.Context, step scenario.Step) (seen string, err error) {
	if !step.Fault {
		return "", nil
	}
	return await(ctx, step.Action.(faulty).fault(env{Executor: x, step: step}).Confirm)
}
