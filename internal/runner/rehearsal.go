package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

// watchImpact adds a rehearsal's observers to the others. It comes before arrange, whose edits by hand it has to see.
func (a *arm) watchImpact(ctx context.Context) error {
	a.impact = observe.NewImpact(a.live.clients, func(event evidence.Event) { a.keep(a.timeline.Add(event)) })
	if err := a.impact.Look(ctx); err != nil {
		return err
	}
	stopOthers, stop := a.stopWatching, a.impact.Watch(ctx)
	a.stopWatching = func() {
		stop()
		stopOthers()
	}
	return nil
}

// rehearse takes an arranged cluster through the upgrade. A step that fails ends it at once: the verdict needs no rest.
func (a *arm) rehearse(ctx context.Context) verdict.Arm {
	err := a.steps(ctx, evidence.InVerify, a.plan.Before)
	unseen := a.awaitServices(ctx)
	if err == nil && unseen == nil {
		err = a.upgradeAndVerify(ctx)
	}
	if err == nil && unseen == nil {
		a.conclude(ctx, true)
	} else {
		a.saveState(ctx)
	}
	if unseen = errors.Join(unseen, a.impact.Look(ctx)); unseen != nil && err == nil {
		return a.finish(ctx, fmt.Errorf("the upgrade could not be watched: %w", unseen))
	}
	return a.finish(ctx, nil)
}

func (a *arm) upgradeAndVerify(ctx context.Context) error {
	err := a.trigger(ctx, nil)
	a.collectMoment(ctx)
	if err != nil || len(a.plan.After) == 0 {
		return err
	}
	// The invariants tell of a cluster that does not get so far.
	_ = a.do("wait for the control plane and what was applied", func() error { return a.live.steps.AwaitCalm(ctx) })
	return a.steps(ctx, evidence.InVerify, a.plan.After)
}

// awaitServices gives kube-proxy time to learn of the pods that have just become ready. A Service that has none stays
// away, and is then left out of the verdict.
func (a *arm) awaitServices(ctx context.Context) error {
	waiting, cancel := wait.Within(ctx, evidence.Quiet)
	defer cancel()
	_ = wait.Until(waiting, "the Services", observe.LookInterval/4, a.impact.AllAnswer)
	return a.impact.Look(ctx)
}
