package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/clusters/kept"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/verdict"
)

const bootLimit = 12 * time.Minute

func (e *experiment) startTarget() evidence.Target {
	layout := e.plan.Cluster
	return evidence.Target{
		Kubernetes: layout.Kubernetes.String(), APIServer: layout.Versions["kube-apiserver"], Kubelet: layout.Versions["kubelet"],
		Images: e.supplies.startImages(), Own: e.plan.Own(layout.Kubernetes),
	}
}

func (e *experiment) targetAt(to release.Version) evidence.Target {
	target := evidence.Target{Kubernetes: to.String(), Images: imagesOf(e.supplies.releases[to].Components), Own: e.plan.Own(to)}
	// Releases may share an image of etcd, and with it a build that was given for another.
	for _, own := range e.supplies.ownImages {
		if name := own.Component.Name; target.Images[name] == own.Component.Image && !slices.Contains(target.Own, name) {
			target.Own = append(target.Own, name)
		}
	}
	return target
}

func (a *arm) boot(ctx context.Context) error {
	if err := a.bootManagement(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	err := a.do("create a "+a.plan.Cluster.Kubernetes.String()+" cluster", func() error {
		err := a.dir.Stream("steps/00-create.log", func(log io.Writer) error {
			if a.site.capd != nil {
				return a.site.capd.Create(ctx, log)
			}
			return a.site.kind.Create(ctx, a.store(), log)
		})
		if err == nil {
			a.site.clients, err = access.Open(ctx, a.site.cluster)
		}
		return err
	})
	if err == nil && a.site.kind != nil {
		err = a.stageTargets(ctx)
	}
	if err != nil {
		return err
	}
	return a.do("wait for the control plane and DNS", func() error { return a.awaitReady(ctx) })
}

func (a *arm) stageTargets(ctx context.Context) error {
	for _, target := range a.plan.Targets() {
		err := a.do("stage "+target.String(), func() error {
			group, ctx := errgroup.WithContext(ctx)
			for _, node := range a.site.cluster.Nodes() {
				group.Go(func() error {
					if err := operations.Stage(ctx, node, a.supplies.releases[target]); err != nil {
						return err
					}
					return a.supplies.putOwn(ctx, node, a.plan.Cluster.Kubernetes)
				})
			}
			return group.Wait()
		})
		if err != nil {
			return err
		}
	}
	return nil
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
	if last != verdict.Held && (!a.keeping() || ctx.Err() != nil) {
		a.healLeftovers(ctx)
	}
	if a.site.clients != nil {
		if err = a.site.clients.Close(); a.Examine != nil && ctx.Err() == nil {
			a.Examine(ctx, a.site.cluster)
		}
	}
	if a.keeping() && a.site.exists(ctx) {
		err = errors.Join(err, a.register())
		// A kept cluster goes on filling its management cluster's network.
		return errors.Join(err, a.site.cluster.Release(), a.dropManagement(ctx))
	}
	ctx, cancel := windUp(ctx)
	defer cancel()
	if err := a.do("delete the cluster", func() error { return a.site.cluster.Delete(ctx) }); err != nil {
		return fmt.Errorf("a cluster is left, so run relapse clean: %w", err)
	}
	if a.management != nil && !a.management.Up() {
		err = errors.Join(err, a.dropManagement(ctx))
	}
	return err
}

// register lets relapse shell and its like find a cluster that stays.
func (a *arm) register() error {
	cluster := kept.Cluster{Name: a.site.name, Plan: a.plan.ID(), Arm: a.record.Arm, Since: time.Now().UTC(), Private: a.engine.Private}
	for _, node := range a.site.cluster.Nodes() {
		cluster.Add(node)
	}
	if a.management != nil {
		cluster.Add(a.management.Node())
	}
	a.Progress.Printf("%s: the cluster %s is kept until relapse clean; look into it with relapse shell, kubectl, etcdctl and logs", a.record.Arm, cluster.Name)
	return cluster.Save(a.store())
}
