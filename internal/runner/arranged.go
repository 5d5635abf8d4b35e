package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// forSnapshot returns the first steps of arrange, if a snapshot can be taken after them.
func (e *experiment) forSnapshot() []scenario.Step {
	// KCP would not know of the steps, and no secret may stay in the cache.
	if e.specOf(e.plan).NoSnapshot() || e.plan.Cluster.Managed() || len(e.plan.Secrets) > 0 {
		return nil
	}
	lasting := steps.Lasting(e.plan.Arrange)
	for _, step := range lasting {
		// The saved plan differs where the file has a secret. A step's own words would mask that in both.
		if !reflect.DeepEqual(step.Action, e.shown(step).Action) {
			return nil
		}
	}
	return lasting
}

// boot starts from a snapshot that is already arranged, where there can be one. Whatever goes wrong with that is left
// to the steps, which then run as usual and save their evidence.
func (a *arm) boot(ctx context.Context) error {
	defer a.live.place.started(scenario.Either(a.trial, trialCores, runningCores))
	a.inSnapshot = a.forSnapshot()
	err := a.startCluster(ctx)
	if err == nil || len(a.inSnapshot) == 0 || ctx.Err() != nil {
		return err
	}
	a.tell("the cluster is arranged after its restore, as a snapshot after arrange did not work: " + err.Error())
	if a.live.clients != nil {
		_ = a.live.clients.Close() // Their cluster is about to go.
	}
	if err := a.live.cluster.Delete(ctx); err != nil {
		return err
	}
	a.inSnapshot, a.live.clients, a.live.steps, a.live.cluster = nil, nil, nil, a.prepared.NewCluster(a.live.name)
	return a.startCluster(ctx)
}

// arrangement tells snapshots apart by the steps that they have.
func (a *arm) arrangement() (all []string) {
	for _, step := range a.inSnapshot {
		all = append(all, fmt.Sprintf("%#v", step.Action))
	}
	return all
}

// settle readies a new cluster for its snapshot.
func (a *arm) settle(ctx context.Context, cluster clusters.Cluster) (err error) {
	clients, err := a.open(ctx, cluster)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, clients.Close()) }()
	if err := awaitReady(ctx, clients); err != nil || len(a.inSnapshot) == 0 {
		return err
	}
	executor := &steps.Executor{Cluster: clients, Plan: a.plan}
	for _, step := range a.inSnapshot {
		a.tell(fmt.Sprintf("before the snapshot: step %d, %s", step.Number, step.Does()))
		ctx, cancel := context.WithTimeout(ctx, steps.Deadline(ctx, step))
		_, err := executor.Take(ctx, step, time.Now(), io.Discard)
		if cancel(); err != nil {
			return fmt.Errorf("step %d: %w", step.Number, brief(err))
		}
	}
	return awaitReady(ctx, clients)
}
