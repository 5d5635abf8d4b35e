package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/kind"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/faults"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

const bootLimit = 12 * time.Minute

// site is a cluster and what has been done to it. The fault and recovery arms share one.
type site struct {
	*kind.Cluster
	// clients is nil until the cluster is up.
	clients *access.Cluster
	// injected has the faults that no step has healed, in order.
	injected []injected
}

type injected struct {
	faults.Fault
	step scenario.Step
}

func (e *experiment) newSite(name string) *site {
	layout, timeouts := e.plan.Cluster, e.plan.Timeouts
	spec := kind.Spec{
		Name: name, Image: e.supplies.node.Tag, Kubernetes: layout.Kubernetes,
		ControlPlanes: layout.ControlPlanes, Workers: layout.Workers, Spares: layout.Spares, DualStack: layout.DualStack,
		FileCheckFrequency: timeouts.FileCheckFrequency, SyncFrequency: timeouts.SyncFrequency,
		RequestTimeout: timeouts.APIRequest, NoLeaderElection: layout.NoLeaderElection,
		Patches: map[string]string{}, Images: e.supplies.startImages(), Prepare: e.supplies.putStartVersions,
	}
	if e.supplies.balancer != nil {
		spec.BalancerImage = e.supplies.balancer.Tag
	}
	for i, patch := range layout.Patches {
		// kubeadm applies them in the order of their names.
		spec.Patches[fmt.Sprintf("%s%04d+%s.yaml", patch.Target, i, patch.Type)] = patch.YAML
	}
	for _, disk := range layout.Disks {
		spec.Disks = append(spec.Disks, kind.Disk(disk))
	}
	return &site{Cluster: kind.New(e.engine, spec)}
}

func (e *experiment) startTarget() evidence.Target {
	layout := e.plan.Cluster
	return evidence.Target{
		Kubernetes: layout.Kubernetes.String(), APIServer: layout.Versions["kube-apiserver"], Kubelet: layout.Versions["kubelet"],
		Images: e.supplies.startImages(),
	}
}

func (a *arm) boot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	err := a.do("create a "+a.site.Kubernetes.String()+" cluster", func() error {
		err := a.dir.Stream("steps/00-create.log", func(log io.Writer) error { return a.site.Create(ctx, a.store(), log) })
		if err == nil {
			a.site.clients, err = access.Open(ctx, a.site.Cluster)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, target := range a.plan.Targets() {
		err := a.do("stage "+target.String(), func() error {
			group, ctx := errgroup.WithContext(ctx)
			for _, node := range a.site.Nodes() {
				group.Go(func() error { return operations.Stage(ctx, node, a.supplies.releases[target]) })
			}
			return group.Wait()
		})
		if err != nil {
			return err
		}
	}
	return a.do("wait for the control plane and DNS", func() error { return a.awaitReady(ctx) })
}

// healLeftovers undoes, last first, the faults that an arm which failed or was interrupted has left.
// It waits for no probe, and a fault that cannot be healed is only reported.
func (a *arm) healLeftovers(ctx context.Context) {
	ctx, cancel := windUp(ctx)
	defer cancel()
	for _, fault := range slices.Backward(a.site.injected) {
		_ = a.do(fmt.Sprintf("heal step %d", fault.step.Number), func() error { return brief(fault.Heal(ctx, io.Discard)) })
	}
}

// tearDown ends a cluster whose last arm had this verdict.
func (a *arm) tearDown(ctx context.Context, last verdict.Verdict) (err error) {
	// Whoever keeps a cluster wants to see the failure, unless they have cut the run short.
	if last != verdict.Held && (!a.Keep || ctx.Err() != nil) {
		a.healLeftovers(ctx)
	}
	if a.site.clients != nil {
		err = a.site.clients.Close()
	}
	if a.Keep {
		shell := []string{a.engine.Client, "exec", "-it", clusters.Admin(a.site).Hostname(), "bash"}
		if host := a.engine.Host(); host != "" {
			shell = slices.Insert(shell, 1, "-H", host)
		}
		a.Progress.Printf("%s: the cluster is kept until relapse clean; to enter it: %s", a.record.Arm, strings.Join(shell, " "))
		return errors.Join(err, a.site.Release())
	}
	ctx, cancel := windUp(ctx)
	defer cancel()
	if err := a.do("delete the cluster", func() error { return a.site.Delete(ctx) }); err != nil {
		return fmt.Errorf("a cluster is left, so run relapse clean: %w", err)
	}
	return err
}
