package explore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/scenario"
)

// job is one arm to run.
type job struct {
	plan     scenario.Plan
	arm, dir string
	ended    func(artifacts.Result) error
	// again is true once the host has starved it. It gets no third run.
	again bool
}

const progressInterval = 30 * time.Second

// dispatch runs jobs side by side, each as soon as the one before has room. next is asked again after each has ended.
// Only one goroutine calls it and the jobs' ended. The first error stops the jobs that are under way.
// A job that the host has starved goes first, a second time.
func (s *Search) dispatch(ctx context.Context, lab Lab, next func() (*job, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	fail := func(err error) {
		if failure = errors.Join(failure, err); err != nil {
			stop()
		}
	}
	var waiting []*job
	admitted, ended, ticks := make(chan struct{}), make(chan func() error), time.Tick(progressInterval)
	for running, queued := 0, false; ; {
		if !queued && ctx.Err() == nil && len(waiting) == 0 {
			j, err := next()
			if fail(err); j != nil {
				waiting = append(waiting, j)
			}
		}
		if !queued && ctx.Err() == nil && len(waiting) > 0 {
			j := waiting[0]
			waiting, running, queued = waiting[1:], running+1, true
			go func() {
				ended <- s.runJob(ctx, lab, j, func() { admitted <- struct{}{} }, func() { waiting = append(waiting, j) })
			}()
		}
		if running == 0 {
			return failure
		}
		select {
		case <-admitted:
			queued = false
		case record := <-ended:
			running--
			fail(record())
		case <-ticks:
			lab.Printf("explore: %s", s.progress(ctx))
		}
	}
}

// runJob returns what records the job's end. One that was cut short has no verdict, and is run anew if the exploration goes on.
func (s *Search) runJob(ctx context.Context, lab Lab, j *job, admitted, requeue func()) (record func() error) {
	dir := artifacts.Dir(s.Dir).Sub(j.dir)
	if err := os.RemoveAll(string(dir)); err != nil {
		admitted()
		return func() error { return err }
	}
	result := lab.Try(ctx, j.plan, j.arm, dir, admitted)
	return func() error {
		if !result.Complete {
			return os.RemoveAll(string(dir))
		}
		// A lost write counts whatever else has happened, and a second run would delete its evidence.
		if arm := result.Lead().Arm; j.again || !arm.Starved() || firstViolated(arm, scenario.SafetyInvariants()) != nil {
			return j.ended(result)
		}
		lab.Printf("explore: %s was starved, and is run again", j.dir)
		j.again = true
		requeue()
		return nil
	}
}

func (s *Search) progress(ctx context.Context) string {
	if s.Sound == nil {
		return "the two runs without a fault are under way, and the trials begin after them"
	}
	end, _ := ctx.Deadline()
	return fmt.Sprintf("%d of %d trials done, %s, at most %s of the budget left",
		len(s.Tried), s.wanted, scenario.Plural(int64(len(s.Findings)), "finding"), max(time.Until(end), 0).Round(time.Second))
}
