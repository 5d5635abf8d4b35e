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
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	err := observe.AwaitChange(ctx, clients, "the new cluster", time.Second, func(ctx context.Context) (err error) {
		defer func() {
			if err == nil {
				return
			}
			if stuck := observe.Unpullable(ctx, clients); stuck != nil {
				giveUp(stuck)
			}
		}()
		state := observe.Glance(ctx, clients)
		if _, err := verdict.Settled(state); err != nil {
			return err
		}
		// A fault that cuts a kubelet off would leave a pod as the API has it, and kubectl forwards no port to a Pending one.
		if err := observe.PodsCurrent(ctx, clients, state); err != nil {
			return err
		}
		if err := observe.ControllersWork(ctx, clients); err != nil {
			return err
		}
		return observe.DNSWorks(ctx, clients)
	})
	if cause := context.Cause(ctx); errors.Is(cause, observe.ErrSealed) {
		return cause
	}
	return err
}

func (a *arm) glance(ctx context.Context) evidence.State {
	state := observe.Glance(ctx, a.live.clients)
	state.OwnKubelet = a.plan.OwnKubelet()
	return state
}

// awaitContainers looks until the runtimes have listed their containers, which a signature compares against.
func (a *arm) awaitContainers(ctx context.Context) (state evidence.State, err error) {
	err = wait.For(ctx, "the list of containers", observe.LookInterval, time.Minute, func(ctx context.Context) error {
		state = a.glance(ctx)
		for _, node := range state.Nodes {
			if node.Containers.Error != "" && a.live.clients.Node(node.Name).Power() == clusters.Running {
				return errors.New(node.Containers.Error)
			}
		}
		return nil
	})
	return state, err
}

func (a *arm) awaitConverged(ctx context.Context) error {
	return wait.For(ctx, "the invariants", observe.LookInterval, convergeLimit, func(ctx context.Context) error {
		a.saveState(ctx)
		return verdict.Converged(a.saved, os.DirFS(string(a.experiment.dir)), a.record.Arm)
	})
}
