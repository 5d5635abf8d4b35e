package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

const lookInterval = 2 * time.Second

// look takes the cluster's state and notes on the timeline what has changed.
func (a *arm) look(ctx context.Context) evidence.State {
	state := observe.State(ctx, a.cluster)
	// A look that was cut short shows a healthy cluster as down.
	if ctx.Err() == nil {
		for _, change := range evidence.Changes(a.seen, state) {
			a.keep(a.dir.Note("cluster", change))
		}
		a.seen = state
	}
	return state
}

func (a *arm) awaitReady(ctx context.Context) error {
	return wait.For(ctx, "the new cluster", lookInterval, bootLimit, func(ctx context.Context) error {
		state := a.look(ctx)
		if _, err := verdict.Settled(state); err != nil {
			return err
		}
		if problem := state.Nodes[0].DNS.Error; problem != "" {
			return errors.New(problem)
		}
		return nil
	})
}

// awaitSettled waits until every look for the length of quiet has shown the same settled control plane,
// and returns its fingerprint.
func (a *arm) awaitSettled(ctx context.Context, quiet, limit time.Duration) (last string, err error) {
	var since time.Time
	err = wait.For(ctx, "the control plane to settle", lookInterval, limit, func(ctx context.Context) error {
		state := a.look(ctx)
		fingerprint, err := verdict.Settled(state)
		if err != nil || fingerprint != last {
			last, since = fingerprint, state.Time
		}
		if calm := state.Time.Sub(since); err == nil && calm < quiet {
			return fmt.Errorf("it has been unchanged for only %s of %s", calm.Round(time.Second), quiet)
		}
		return err
	})
	return last, err
}

// awaitContainers looks until the runtime has listed its containers, which a signature compares against.
func (a *arm) awaitContainers(ctx context.Context) error {
	return wait.For(ctx, "the list of containers", lookInterval, time.Minute, func(ctx context.Context) error {
		for _, node := range a.look(ctx).Nodes {
			if node.Containers.Error != "" {
				return errors.New(node.Containers.Error)
			}
		}
		return nil
	})
}

func (a *arm) awaitConverged(ctx context.Context, limit time.Duration) error {
	return wait.For(ctx, "the invariants", lookInterval, limit, func(ctx context.Context) error {
		state := a.look(ctx)
		// One probe that failed by chance is worth another look.
		if _, err := verdict.Settled(state); err != nil && a.record.Rest.Error == "" {
			return err
		}
		return verdict.Converged(a.plan, a.record, state)
	})
}
