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
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/verdict"
)

const bootLimit = 12 * time.Minute

func (e *experiment) startTarget() evidence.Target {
	layout := e.plan.Cluster
	return evidence.Target{
		Kubernetes: layout.Kubernetes.String(), APIServer: layout.Versions["kube-apiserver"], Kubelet: layout.Versions["kubelet"],
		Images: e.supplies.startImages(),
	}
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
				group.Go(func() error { return operations.Stage(ctx, node, a.supplies.releases[target]) })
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
	if last != verdict.Held && (!a.Keep || ctx.Err() != nil) {
		a.healLeftovers(ctx)
	}
	if a.site.clients != nil {
		if err = a.site.clients.Close(); a.Examine != nil && ctx.Err() == nil {
			a.Examine(ctx, a.site.cluster)
		}
	}
	if a.Keep {
		a.Progress.Printf("%s: the cluster is kept until relapse clean; to enter it: %s", a.record.Arm, a.shell(clusters.Admin(a.site.cluster)))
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

// shell is the command line by which a user enters a node.
func (b *Bench) shell(node clusters.Node) string {
	words := []string{b.engine.Client, "exec", "-it", node.Hostname(), "bash"}
	if host := b.engine.Host(); host != "" {
		words = slices.Insert(words, 1, "-H", host)
	}
	return strings.Join(words, " ")
}
