package runner

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/faults"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/scenario"
)

// act does what a step says, and notes on ran what confirmed it.
func (a *arm) act(ctx context.Context, step scenario.Step, since time.Time, ran *evidence.Step, log io.Writer) error {
	cluster := a.site.clients
	confirm := func(seen string, err error) error {
		if err == nil {
			ran.Confirmation = &evidence.Probe[string]{Value: seen}
		}
		return err
	}
	switch action := step.Action.(type) {
	case scenario.WaitSettled:
		_, err := a.awaitSettled(ctx, action.Quiet, step.Timeout)
		return err
	case scenario.WaitFor:
		return confirm(a.await(ctx, action.Condition, since))
	case scenario.Observe:
		select {
		case <-time.After(action.For):
		case <-ctx.Done():
		}
		return ctx.Err()
	case scenario.Heal:
		return confirm(a.heal(ctx, action.Step, log))
	case scenario.KubeadmUpgrade:
		return a.upgrade(ctx, action, log)
	case scenario.Drain:
		return operations.Drain(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.Uncordon:
		return operations.Uncordon(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.Join:
		if action.Worker {
			return a.site.Join(ctx, action.Node, clusters.Worker, log)
		}
		return a.site.Join(ctx, action.Node, clusters.ControlPlane, log)
	case scenario.Reset:
		if err := a.site.Reset(ctx, action.Node, log); err != nil {
			return err
		}
		return operations.Forget(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.PortForward:
		return operations.PortForward(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.StartPod:
		return operations.StartPod(ctx, cluster, cluster.Node(action.Node), action.Name, action.Shutdown, log)
	case scenario.StartElector:
		return operations.StartElector(ctx, cluster, cluster.Node(action.Node), cluster.Node(action.Via), action.Name, log)
	case scenario.PruneCgroup:
		return operations.PruneCgroup(ctx, cluster, cluster.Node(action.Node), action.Pod, log)
	case scenario.SnapshotEtcdData:
		return faults.SnapshotEtcdData(ctx, cluster, action.Node, log)
	}

	fault := faults.New(cluster, a.plan.Cluster, step.Action)
	if fault == nil {
		return fmt.Errorf("the runner has no step %s", step.Action.Kind())
	}
	err := fault.Inject(ctx, log)
	a.mu.Lock()
	a.site.injected = append(a.site.injected, injected{fault, step})
	a.mu.Unlock()
	if err != nil {
		return err
	}
	return confirm(faults.Await(ctx, fault.Confirm))
}

func (a *arm) heal(ctx context.Context, id string, log io.Writer) (string, error) {
	a.mu.Lock()
	i := slices.IndexFunc(a.site.injected, func(fault injected) bool { return fault.step.ID == id })
	if i < 0 {
		a.mu.Unlock()
		return "", fmt.Errorf("step %s has not run, so there is nothing to heal", id)
	}
	fault := a.site.injected[i]
	a.site.injected = slices.Delete(a.site.injected, i, i+1)
	a.mu.Unlock()
	if err := fault.Heal(ctx, log); err != nil {
		return "", err
	}
	return faults.Await(ctx, fault.ConfirmHealed)
}

func (a *arm) upgrade(ctx context.Context, action scenario.KubeadmUpgrade, log io.Writer) error {
	err := operations.Upgrade{
		Cluster: a.site, To: action.To, ManifestTimeout: a.plan.Timeouts.UpgradeManifests, Log: log,
		UnpinEtcd: a.plan.Cluster.Versions["etcd"] != "",
		Settle:    func(ctx context.Context, node clusters.Node) error { return a.awaitUpgraded(ctx, node, action.To) },
	}.Run(ctx)
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.record.Target = evidence.Target{Kubernetes: action.To.String(), Images: imagesOf(a.supplies.releases[action.To].Components)}
	}
	return err
}
