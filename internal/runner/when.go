package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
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
	a.cues = newCues(during)
	beside.Go(func() {
		defer close(a.cues.over)
		passed := 0
		for _, step := range during {
			if step.When != nil {
				if passed > 0 {
					close(a.cues.all[passed-1].released)
				}
				if a.awaitTurn(running, a.cues.all[passed], since) != nil {
					return
				}
				passed, since = passed+1, time.Now()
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

func (a *arm) awaitTurn(ctx context.Context, turn *cue, since time.Time) error {
	step := turn.step
	ran := a.newRecord(evidence.InFault, step)
	err := a.do(fmt.Sprintf("step %d waits until %s", step.Number, a.shown(step).When), func() error {
		seen, err := a.awaitWhen(ctx, turn, since)
		if err != nil {
			return fmt.Errorf("the trigger ended first: %w", err)
		}
		turn.met.Store(true)
		a.note(fmt.Sprintf("step %d fires on: %s", step.Number, seen))
		return nil
	})
	if err != nil {
		a.keep(a.dir.Write(ran.Log, nil))
		a.ended(ran, err)
	}
	return err
}

func (a *arm) awaitWhen(ctx context.Context, turn *cue, since time.Time) (string, error) {
	step := turn.step
	if _, ok := step.When.(scenario.MomentCondition); ok {
		select {
		case moment := <-turn.reached:
			return moment.String(), nil
		case <-ctx.Done():
			return "", errors.New("kubeadm did not come to that moment; the timeline has those that it came to")
		}
	}
	if _, ok := step.When.(scenario.OutputCondition); !ok {
		return observe.Await(ctx, a.live.clients, step.When, since)
	}
	return wait.Value(ctx, step.When.String(), 100*time.Millisecond, func(context.Context) (string, error) {
		if line, printed := a.printed.Load(step.Number); printed {
			return line.(string), nil
		}
		return "", errors.New("no line has matched")
	})
}

// watchOutput takes what a step prints before redaction does, for the fault steps that wait for a line of it.
func (a *arm) watchOutput(step scenario.Step) io.WriteCloser {
	return logs.NewSplitter(func(_ int, line []byte, _ bool) error {
		for _, waiting := range a.plan.Fault {
			if output, ok := waiting.When.(scenario.OutputCondition); ok && output.Step == step.ID && output.Matches.Match(line) {
				a.printed.LoadOrStore(waiting.Number, string(line))
			}
		}
		return nil
	})
}
