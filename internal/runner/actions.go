package runner

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/wait"
)

// act takes a step, and notes on ran what confirmed it.
func (a *arm) act(ctx context.Context, step scenario.Step, since time.Time, ran *evidence.Step, log io.Writer) (err error) {
	// A condition finds the node of a role anew at each look.
	_, waits := step.Action.(steps.WaitFor)
	if !waits {
		if step.Action, err = a.bind(ctx, step.Action, ran); err != nil {
			return err
		}
	}
	seen, err := a.live.steps.Take(ctx, step, since, log)
	if err == nil && (waits || seen != "") {
		ran.Confirmation = &evidence.Probe[string]{Value: seen}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.record.Target = a.live.steps.Target()
	return err
}

// bind waits until a node has each role that an action names, and notes on ran which it was.
func (a *arm) bind(ctx context.Context, action scenario.Action, ran *evidence.Step) (scenario.Action, error) {
	return scenario.Bind(action, func(role string) (node string, err error) {
		err = wait.Until(ctx, "the "+role, time.Second, func(ctx context.Context) (err error) {
			node, err = observe.Pick(ctx, a.live.clients, role)
			return err
		})
		if err == nil {
			if ran.Roles[role] != node {
				ran.Description += fmt.Sprintf("; the %s was %s", role, node)
			}
			ran.Roles[role] = node
			a.note(fmt.Sprintf("step %d takes %s for the %s", ran.Number, node, role))
		}
		return node, err
	})
}
