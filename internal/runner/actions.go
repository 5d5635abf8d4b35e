package runner

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/faults"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// act does what a step says, and notes on ran what confirmed it.
func (a *arm) act(ctx context.Context, step scenario.Step, since time.Time, ran *evidence.Step, log io.Writer) error {
	cluster := a.live.clients
	confirm := func(seen string, err error) error {
		if err == nil {
			ran.Confirmation = &evidence.Probe[string]{Value: seen}
		}
		return err
	}
	if action, ok := step.Action.(scenario.WaitFor); ok {
		return confirm(observe.Await(ctx, cluster, action.Condition, since))
	}
	action, err := a.bind(ctx, step.Action, ran)
	if err != nil {
		return err
	}
	switch action := action.(type) {
	case scenario.WaitSettled:
		_, err := a.awaitSettled(ctx, action.Quiet, step.Timeout)
		return err
	case scenario.Observe:
		return pass(ctx, action.For)
	case scenario.Heal:
		return confirm(a.heal(ctx, action.Step, log))
	case scenario.Command:
		if !scenario.IsFault(action) {
			return cluster.Bash(ctx, cluster.Node(action.Node), action.Run, action.Capture, log)
		}
	case scenario.Custom:
		if !action.Fault {
			return faults.Custom{Node: cluster.Node(action.Node), Action: action}.Inject(ctx, log)
		}
	case scenario.MaintainEtcd:
		return operations.MaintainEtcd(ctx, cluster.Etcd(cluster.Node(action.Node)), action.Maintenance, log)
	case scenario.KubeadmUpgrade:
		return a.upgrade(ctx, action, log)
	case scenario.Drain:
		return operations.Drain(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.Uncordon:
		return operations.Uncordon(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.Join:
		if err := a.catchUp(ctx, cluster.Node(action.Node), log); err != nil {
			return err
		}
		if action.Worker {
			return a.live.cluster.(clusters.Joiner).Join(ctx, action.Node, clusters.Worker, log)
		}
		a.expectReleasesEtcd(action.Node)
		return a.live.cluster.(clusters.Joiner).Join(ctx, action.Node, clusters.ControlPlane, log)
	case scenario.Reset:
		if err := a.live.cluster.(clusters.Joiner).Reset(ctx, action.Node, log); err != nil {
			return err
		}
		return operations.Forget(ctx, cluster, cluster.Node(action.Node), log)
	case scenario.ForgetNode:
		if err := a.live.cluster.(clusters.Joiner).GiveUp(action.Node); err != nil {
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
	case scenario.Rollout:
		if err := a.rollout(ctx, action.To); err != nil || action.Patience == 0 {
			return err
		}
		return confirm(operations.AwaitMachines(ctx, cluster.Managed, action.Patience))
	case scenario.Scale:
		if err := cluster.Managed.Scale(ctx, action.Replicas); err != nil || action.Patience == 0 {
			return err
		}
		return confirm(operations.AwaitMachines(ctx, cluster.Managed, action.Patience))
	case scenario.WaitMachines:
		return confirm(operations.AwaitMachines(ctx, cluster.Managed, action.Patience))
	case scenario.SetPaused:
		return cluster.Managed.SetPaused(ctx, cluster.Node(action.Node), action.Paused)
	}

	fault := faults.New(cluster, a.plan.Cluster, action)
	if fault == nil {
		return fmt.Errorf("the runner has no step %s", step.Action.Kind())
	}
	err = fault.Inject(ctx, log)
	a.mu.Lock()
	a.live.injected = append(a.live.injected, injected{fault, step})
	a.mu.Unlock()
	if err != nil {
		return err
	}
	seen, err := faults.Await(ctx, fault.Confirm)
	if err == nil {
		err = a.awaitReady(ctx, step)
	}
	return confirm(seen, err)
}

// bind waits until a node has each role that an action names, and notes on ran which it was.
func (a *arm) bind(ctx context.Context, action scenario.Action, ran *evidence.Step) (scenario.Action, error) {
	return scenario.Bind(action, func(role string) (node string, err error) {
		err = wait.Until(ctx, "the "+role, time.Second, func(ctx context.Context) (err error) {
			node, err = observe.Pick(ctx, a.live.clients, role)
			return err
		})
		if err == nil {
			if ran.Roles[role] != node {
				ran.Description += fmt.Sprintf("; the %s was %s", role, node)
			}
			ran.Roles[role] = node
			a.note(fmt.Sprintf("step %d takes %s for the %s", ran.Number, node, role))
		}
		return node, err
	})
}

// heal forgets a fault only once it is seen to be gone, so that one which is not is tried again as the arm ends.
func (a *arm) heal(ctx context.Context, id string, log io.Writer) (string, error) {
	named := func(fault injected) bool { return fault.step.ID == id }
	a.mu.Lock()
	faulty := slices.Clone(a.live.injected)
	a.mu.Unlock()
	i := slices.IndexFunc(faulty, named)
	if i < 0 {
		return "", fmt.Errorf("step %s has not run, so there is nothing to heal", id)
	}
	if err := faulty[i].Heal(ctx, log); err != nil {
		return "", err
	}
	seen, err := faults.Await(ctx, faulty[i].ConfirmHealed)
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.live.injected = slices.DeleteFunc(a.live.injected, named)
	}
	return seen, err
}

func (a *arm) upgrade(ctx context.Context, action scenario.KubeadmUpgrade, log io.Writer) error {
	etcd := operations.EtcdImage(ctx, a.live.cluster)
	err := operations.Upgrade{
		Cluster: a.live.cluster, To: action.To, Timeouts: a.plan.Timeouts.ForKubeadm(), Log: log,
		Missed:    func(node clusters.Node) { a.live.behind.Store(node.Name(), true) },
		UnpinEtcd: a.plan.Cluster.Versions["etcd"] != "",
		Settle:    func(ctx context.Context, node clusters.Node) error { return a.awaitUpgraded(ctx, node, action.To) },
		Lone:      func(ctx context.Context, node clusters.Node) { a.awaitLone(ctx, node, action.To) },
	}.Run(ctx)
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.record.Target = a.targetAt(action.To, etcd)
	}
	return err
}

// expectReleasesEtcd is for a control plane that joins. kubeadm gives it the release's etcd, whatever the others run.
func (a *arm) expectReleasesEtcd(node string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	target := &a.record.Target
	if now, err := release.Parse(target.Kubernetes); err == nil && now != a.plan.Cluster.Kubernetes {
		joined := map[string]string{node: a.imagesOf(now)["etcd"]}
		maps.Copy(joined, target.Etcd)
		target.Etcd = joined
	}
}

// catchUp gives a spare the release of an upgrade that it was down for.
func (a *arm) catchUp(ctx context.Context, node clusters.Node, log io.Writer) error {
	if _, missed := a.live.behind.LoadAndDelete(node.Name()); !missed {
		return nil
	}
	to, err := release.Parse(a.record.Target.Kubernetes)
	if err != nil {
		return err
	}
	return operations.UpgradeSpare(ctx, node, to, log)
}

func (a *arm) rollout(ctx context.Context, to release.Version) error {
	if err := a.live.clients.Managed.Rollout(ctx, to); err != nil {
		return err
	}
	target := a.targetAt(to, "")
	// KCP leaves CoreDNS as it is unless it is given a tag.
	target.Images["coredns"] = a.imagesOf(a.plan.Cluster.Kubernetes)["coredns"]
	a.mu.Lock()
	defer a.mu.Unlock()
	a.record.Target = target
	return nil
}
