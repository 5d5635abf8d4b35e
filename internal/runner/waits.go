package runner

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

// AwaitReady returns once a new or restored cluster is fit for an arm.
func AwaitReady(ctx context.Context, cluster clusters.Cluster) error {
	clients, err := access.Open(ctx, cluster)
	if err != nil {
		return err
	}
	return errors.Join(awaitReady(ctx, clients), clients.Close())
}

func awaitReady(ctx context.Context, clients *access.Cluster) error {
	return observe.AwaitChange(ctx, clients, "the new cluster", time.Second, func(ctx context.Context) error {
		return observe.UnlessUnpullable(ctx, clients, observe.Ready(ctx, clients))
	})
}

// awaitContainers looks until the runtimes have listed their containers, which a signature compares against.
func (a *arm) awaitContainers(ctx context.Context) (evidence.State, error) {
	ctx, cancel := wait.Within(ctx, time.Minute)
	defer cancel()
	return wait.Value(ctx, "the list of containers", observe.LookInterval, func(ctx context.Context) (evidence.State, error) {
		state := observe.Glance(ctx, a.live.clients)
		for _, node := range state.Nodes {
			if node.Containers.Error != "" && a.live.clients.Node(node.Name).Power() == clusters.Running {
				return state, errors.New(node.Containers.Error)
			}
		}
		return state, nil
	})
}

func (a *arm) awaitConverged(ctx context.Context) error {
	return wait.For(ctx, "the invariants", observe.LookInterval, convergeLimit, func(ctx context.Context) error {
		a.saveState(ctx)
		return verdict.Converged(a.saved, os.DirFS(string(a.experiment.dir)), a.record.Arm)
	})
}

// tryProbe finds out, before the fault, whether the scenario's own settings keep relapse's Deployment from running.
// One that does not run stays, as evidence. For a trial, the sound runs have found that out.
func (a *arm) tryProbe(ctx context.Context) {
	if _, waived := a.plan.Waived[scenario.Schedulable]; waived || a.trial || len(a.plan.Arrange)+len(a.plan.Cluster.Patches) == 0 && !ownOf(a.plan).Shapes() {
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
