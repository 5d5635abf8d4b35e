package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/relapse/relapse/clusters/kept"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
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

// imagesOf names a release's images, by component. The caller may change the map.
func (e *experiment) imagesOf(version release.Version) map[string]string {
	return imagesOf(e.supplies.releases[version].Components)
}

// targetAt is what runs after an upgrade. kubeadm's depends on the image that etcd had before, and a rollout's does not.
func (e *experiment) targetAt(to release.Version, etcdBefore string) evidence.Target {
	target := evidence.Target{Kubernetes: to.String(), Images: e.imagesOf(to), Own: e.plan.Own(to)}
	target.Images["etcd"] = release.EtcdAfterUpgrade(etcdBefore, target.Images["etcd"])
	// Releases may share an image of etcd, and with it a build that was given for another.
	for _, own := range e.supplies.ownImages {
		if name := own.Component.Name; target.Images[name] == own.Component.Image && !slices.Contains(target.Own, name) {
			target.Own = append(target.Own, name)
		}
	}
	return target
}

func (a *arm) boot(ctx context.Context) error {
	// A snapshot from which no fit cluster came must not serve again.
	if management := a.live.management; management != nil {
		if err := a.bootManagement(ctx); err != nil {
			if ctx.Err() == nil {
				err = errors.Join(err, management.Distrust())
			}
			return err
		}
	}
	err := a.bootCluster(ctx)
	if err != nil && ctx.Err() == nil && a.live.kind != nil {
		err = errors.Join(err, a.live.kind.Distrust())
	}
	return err
}

func (a *arm) bootCluster(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	verb := "restore"
	// A snapshot would keep the secret in the cache.
	fresh := a.Fresh || a.plan.PatchesHoldSecrets()
	if fresh || a.live.capd != nil {
		verb = "create"
	}
	err := a.do(verb+" a "+a.plan.Cluster.Kubernetes.String()+" cluster", func() error {
		err := a.dir.Stream("steps/00-create.log", func(log io.Writer) (err error) {
			switch {
			case a.live.capd != nil:
				return a.live.capd.Create(ctx, log)
			case fresh:
				return a.live.kind.Create(ctx, a.store(), log)
			}
			a.record.Snapshot, err = a.live.kind.Restore(ctx, kind.Restoring{
				Cache: a.store(), Log: log, Tell: a.tell, Finish: func(ctx context.Context) error { return AwaitReady(ctx, a.live.kind) },
			})
			return err
		})
		if err == nil {
			a.live.clients, err = access.Open(ctx, a.live.cluster)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, secret := range a.plan.Secrets {
		a.live.clients.Capture(secret.Name, secret.Value)
	}
	return a.do("wait for the control plane and DNS", func() error { return awaitReady(ctx, a.live.clients) })
}

func (a *arm) bootManagement(ctx context.Context) error {
	management := a.live.management
	verb := "restore"
	if a.Fresh {
		verb = "create"
	}
	return a.do(fmt.Sprintf("%s a management cluster with Cluster API %s", verb, management.ClusterAPI), func() error {
		ctx, cancel := context.WithTimeout(ctx, bootLimit)
		defer cancel()
		return a.dir.Stream("steps/00-management.log", func(log io.Writer) (err error) {
			if a.Fresh {
				return management.Create(ctx, a.store(), log)
			}
			a.record.Snapshot, err = management.Restore(ctx, a.store(), log, a.tell)
			return err
		})
	})
}

// tell puts a line into the progress and the timeline.
func (a *arm) tell(line string) {
	a.note(line)
	a.Progress.Printf("%s%s: %.300s", a.prefix, a.record.Arm, redact.Text(line))
}

// healLeftovers undoes, last first, the faults that an arm which failed or was interrupted has left.
// It waits for no probe, and a fault that cannot be healed is only reported.
func (a *arm) healLeftovers(ctx context.Context) {
	ctx, cancel := windUp(ctx)
	defer cancel()
	for _, fault := range slices.Backward(a.live.injected) {
		_ = a.do(fmt.Sprintf("heal step %d", fault.step.Number), func() error { return brief(fault.Heal(ctx, io.Discard)) })
	}
}

// tearDown ends a cluster whose last arm had this verdict.
func (a *arm) tearDown(ctx context.Context, last verdict.Verdict) (err error) {
	// Whoever keeps a cluster wants to see the failure, unless they have cut the run short.
	if last != verdict.Held && (!a.keeping() || ctx.Err() != nil) {
		a.healLeftovers(ctx)
	}
	if a.live.clients != nil {
		if err = a.live.clients.Close(); a.Examine != nil && ctx.Err() == nil {
			a.Examine(ctx, a.live.cluster)
		}
	}
	if a.keeping() && a.live.exists(ctx) {
		return errors.Join(err, a.register(), a.live.release())
	}
	ctx, cancel := windUp(ctx)
	defer cancel()
	if err := a.do("delete the cluster", func() error { return a.live.delete(ctx) }); err != nil {
		return fmt.Errorf("a cluster is left, so run relapse clean: %w", err)
	}
	return err
}

// register lets relapse shell and its like find a cluster that stays.
func (a *arm) register() error {
	cluster := kept.Cluster{Name: a.live.name(), Plan: a.plan.ID(), Arm: a.record.Arm, Since: time.Now().UTC(), Private: a.engine.Private, Run: a.engine.Run}
	for _, node := range a.live.cluster.Nodes() {
		cluster.Add(node)
	}
	if a.live.management != nil {
		cluster.Add(a.live.management.Node())
		a.Progress.Printf("the management cluster is kept as the node %s, but CAPD can no longer reach the engine", release.Management)
	}
	a.Progress.Printf("%s: the cluster %s is kept until relapse clean; look into it with relapse shell, kubectl, etcdctl and logs", a.record.Arm, cluster.Name)
	return cluster.Save(a.store())
}
