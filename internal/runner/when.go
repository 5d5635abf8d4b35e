package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// trigger runs the trigger with the rest of the fault beside it. A fault step that has begun is let finish, but one
// whose event has not come by the trigger's end fails.
func (a *arm) trigger(ctx context.Context, during []scenario.Step) error {
	running, ended := context.WithCancel(ctx)
	since := time.Now()
	var beside sync.WaitGroup
	beside.Go(func() {
		for _, step := range during {
			if step.When != nil {
				if a.awaitTurn(running, step, since) != nil {
					return
				}
				since = time.Now()
			}
			start := time.Now()
			if a.step(ctx, evidence.InFault, step, since) != nil {
				return
			}
			since = start
		}
	})
	defer beside.Wait()
	defer ended()
	return a.steps(ctx, evidence.InTrigger, a.plan.Trigger)
}

func (a *arm) awaitTurn(ctx context.Context, step scenario.Step, since time.Time) error {
	ran := newRecord(evidence.InFault, step)
	err := a.do(fmt.Sprintf("step %d waits until %s", step.Number, step.When), func() error {
		seen, err := a.await(ctx, step.When, since)
		if err != nil {
			return fmt.Errorf("the trigger ended first: %w", err)
		}
		a.note(fmt.Sprintf("step %d fires on: %s", step.Number, seen))
		return nil
	})
	if err != nil {
		a.keep(a.dir.Write(ran.Log, nil))
		a.ended(ran, err)
	}
	return err
}

func (a *arm) await(ctx context.Context, condition scenario.Condition, since time.Time) (seen string, err error) {
	output, ok := condition.(scenario.OutputCondition)
	if !ok {
		return observe.Await(ctx, a.site.clients, condition, since)
	}
	step := a.plan.Trigger[slices.IndexFunc(a.plan.Trigger, func(step scenario.Step) bool { return step.ID == output.Step })]
	err = wait.Until(ctx, condition.String(), 100*time.Millisecond, func(context.Context) error {
		log, _ := os.ReadFile(filepath.Join(string(a.dir), logOf(step))) // It is missing until the step begins.
		lines := strings.Split(string(log), "\n")
		i := slices.IndexFunc(lines, output.Matches.MatchString)
		if i < 0 {
			return errors.New("no line has matched")
		}
		seen = lines[i]
		return nil
	})
	return seen, err
}
