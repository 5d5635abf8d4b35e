package runner

import (
	"context"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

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

func (a *arm) awaitArranged(ctx context.Context) error {
	if _, waived := a.plan.Waived[scenario.WorkloadsReady]; waived || len(a.live.steps.Workloads()) == 0 {
		return nil
	}
	return a.do("wait for what was applied to become ready", func() error { return a.live.steps.AwaitArranged(ctx) })
}
