package runner

import (
	"context"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

// workloads returns the objects that have to be ready now.
func (a *arm) workloads() []scenario.Object {
	a.mu.Lock()
	defer a.mu.Unlock()
	var steps []scenario.Step
	for _, fault := range a.live.injected {
		steps = append(steps, fault.step)
	}
	return wantedReady(steps)
}

// wantedReady takes the steps whose changes have not been healed, in order. The last one about an object decides.
func wantedReady(steps []scenario.Step) (objects []scenario.Object) {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case scenario.Apply:
			for _, applied := range action.Objects {
				objects = slices.DeleteFunc(objects, func(o scenario.Object) bool { return o.Name == applied.Name && o.Namespace == applied.Namespace })
				if action.Ready {
					objects = append(objects, applied)
				}
			}
		case scenario.Delete:
			objects = slices.DeleteFunc(objects, action.Removes)
		}
	}
	return objects
}

// awaitReady waits for what a step has applied. Those of arrange may need each other, so awaitArranged waits for them.
func (a *arm) awaitReady(ctx context.Context, step scenario.Step) error {
	if _, waived := a.plan.Waived[scenario.WorkloadsReady]; waived || step.Number <= len(a.plan.Arrange) {
		return nil
	}
	return observe.AwaitWorkloads(ctx, a.live.clients, wantedReady([]scenario.Step{step}))
}

// awaitArranged waits for as long as the longest deadline of an apply.
func (a *arm) awaitArranged(ctx context.Context) error {
	objects := a.workloads()
	if _, waived := a.plan.Waived[scenario.WorkloadsReady]; waived || len(objects) == 0 {
		return nil
	}
	var limit time.Duration
	for _, step := range a.plan.Arrange {
		if _, applies := step.Action.(scenario.Apply); applies {
			limit = max(limit, step.Timeout)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return a.do("wait for what was applied to become ready", func() error { return observe.AwaitWorkloads(ctx, a.live.clients, objects) })
}

// tryProbe finds out, before the fault, whether the scenario's own settings keep relapse's Deployment from running.
// One that does not run stays, as evidence.
func (a *arm) tryProbe(ctx context.Context) {
	if _, waived := a.plan.Waived[scenario.Schedulable]; waived || len(a.plan.Arrange)+len(a.plan.Cluster.Patches) == 0 {
		return
	}
	const name = "relapse-before"
	_ = a.do("try a Deployment on the cluster as it is arranged", func() error {
		seen, err := observe.Deploy(ctx, a.live.clients, name, deployLimit)
		if a.record.DeploymentBefore = new(evidence.Saw(seen, err)); err != nil {
			return err
		}
		return observe.Undeploy(ctx, a.live.clients, name)
	})
}
