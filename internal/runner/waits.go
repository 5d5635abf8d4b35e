package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

// lookInterval is for what the API's watches do not show, such as a container or DNS.
const lookInterval = 2 * time.Second

// awaitChange looks whenever a Node or a pod changes, and at each interval.
func awaitChange(ctx context.Context, clients *access.Cluster, what string, interval time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return wait.Woken(ctx, what, interval, observe.Changes(ctx, clients), check)
}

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
	err := awaitChange(ctx, clients, "the new cluster", time.Second, func(ctx context.Context) (err error) {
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
	state.OwnKubelet = a.ownKubelet()
	return state
}

func (a *arm) ownKubelet() bool {
	return slices.ContainsFunc(a.plan.Binaries, func(binary release.Binary) bool { return binary.Name == "kubelet" })
}

// awaitSettled waits until every look for the length of quiet has shown the same settled control plane,
// and returns its fingerprint.
func (a *arm) awaitSettled(ctx context.Context, quiet, limit time.Duration) (last string, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var since time.Time
	err = awaitChange(ctx, a.live.clients, "the control plane to settle", lookInterval, func(ctx context.Context) error {
		state := a.glance(ctx)
		fingerprint, err := verdict.Settled(state)
		if err != nil || fingerprint != last {
			last, since = fingerprint, state.Time
		}
		if calm := state.Time.Sub(since); err == nil && calm < quiet {
			return wait.NotBefore(since.Add(quiet), fmt.Errorf("it has been unchanged for only %s of %s", calm.Round(time.Second), quiet))
		}
		return err
	})
	return last, err
}

// kubeletQuiet is needed because a new kubelet may report as ready a moment before it replaces every static pod.
const kubeletQuiet = 6 * time.Second

// awaitUpgraded waits until a node's new kubelet has reported, and the control plane has come to rest.
func (a *arm) awaitUpgraded(ctx context.Context, node clusters.Node, to release.Version) error {
	err := a.awaitKubelet(ctx, node, to)
	if err == nil {
		_, err = a.awaitSettled(ctx, kubeletQuiet, restLimit)
	}
	return err
}

// awaitLone keeps the time that a new kubelet takes to start from passing for rest. One that never reports is left
// to the verdict.
func (a *arm) awaitLone(ctx context.Context, node clusters.Node, to release.Version) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_ = a.awaitKubelet(ctx, node, to)
}

func (a *arm) awaitKubelet(ctx context.Context, node clusters.Node, to release.Version) error {
	want := to.String()
	if slices.Contains(a.plan.Own(to), "kubelet") {
		says, err := clusters.Output(ctx, node, "kubelet", "--version")
		if err != nil {
			return err
		}
		want = strings.TrimPrefix(strings.TrimSpace(string(says)), "Kubernetes ")
	}
	return awaitChange(ctx, a.live.clients, node.Name()+" to come back", lookInterval, func(ctx context.Context) error {
		if got := observe.Glance(ctx, a.live.clients).API.Value.Kubelets[node.Hostname()].Version; !strings.HasPrefix(got, want) {
			return fmt.Errorf("its kubelet is %q", got)
		}
		return nil
	})
}

// awaitContainers looks until the runtimes have listed their containers, which a signature compares against.
func (a *arm) awaitContainers(ctx context.Context) (state evidence.State, err error) {
	err = wait.For(ctx, "the list of containers", lookInterval, time.Minute, func(ctx context.Context) error {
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
	return wait.For(ctx, "the invariants", lookInterval, convergeLimit, func(ctx context.Context) error {
		a.saveState(ctx)
		return verdict.Converged(a.saved, os.DirFS(string(a.experiment.dir)), a.record.Arm)
	})
}

// pass lets time pass, so that the observers can show what stays true.
func pass(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}
