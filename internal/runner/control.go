package runner

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// sharedControl is the one control arm of a plan's repeats. Each of them runs its own until one has held.
type sharedControl struct {
	mu   sync.Mutex
	held *experiment
}

// beginControl returns the work of the first arm. It waits for room now, unless the arm may turn out not to be needed.
func (e *experiment) beginControl(ctx context.Context) func() error {
	var place *slot
	if e.shared == nil {
		place = e.capacity().take(ctx, e.plan.Cluster)
		return func() error { return e.control(ctx, place) }
	}
	// The first repeat has its control beside its fault arm, as a single run does.
	first := e.shared.mu.TryLock()
	if first && e.shared.held == nil {
		place = e.capacity().take(ctx, e.plan.Cluster)
	}
	return func() error {
		if !first {
			e.shared.mu.Lock()
		}
		defer e.shared.mu.Unlock()
		if e.shared.held != nil {
			return e.copyControl(e.shared.held)
		}
		if place == nil {
			place = e.capacity().take(ctx, e.plan.Cluster)
		}
		if ctx.Err() != nil {
			place.leave()
			return nil
		}
		err := e.control(ctx, place)
		if e.arm(evidence.Control).Verdict == verdict.Held {
			e.shared.held = e
		}
		return err
	}
}

func (e *experiment) control(ctx context.Context, place *slot) error {
	defer place.leave()
	a := e.newCluster(e.plan.Arms()[0], place)
	judged := e.provoke(ctx, a)
	return errors.Join(e.save(), a.tearDown(ctx, judged.Verdict))
}

// copyControl gives the result the evidence too, so that it can be judged, shown and bundled on its own.
func (e *experiment) copyControl(from *experiment) error {
	from.saving.Lock()
	err := os.CopyFS(string(e.dir.Sub(evidence.Control)), os.DirFS(string(from.dir.Sub(evidence.Control))))
	from.saving.Unlock()
	if err == nil {
		// Another arm may have shown a secret since the control was sealed.
		err = artifacts.Evidence{Dir: e.dir.Sub(evidence.Control)}.RedactAgain()
	}
	judged := e.judge(evidence.Control)
	if judged.Seconds = from.arm(evidence.Control).Seconds; err != nil {
		judged.Verdict, judged.Reason = verdict.Environment, "the shared control's evidence could not be copied: "+err.Error()
	}
	e.saving.Lock()
	e.result.SharedControl = from.dir.Base()
	e.saving.Unlock()
	e.report(judged)
	return e.save()
}
