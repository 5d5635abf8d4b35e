package kind

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// Provider makes clusters that are upgraded in place. Each is a *Cluster.
type Provider struct{ Host *setup.Host }

func needs(spec clusters.Spec) setup.Needs {
	return setup.Needs{Nodes: []release.Version{spec.Kubernetes}, Releases: spec.Targets}
}

func (p Provider) Predict(ctx context.Context, spec clusters.Spec) ([]string, error) {
	return p.Host.Predict(ctx, spec, needs(spec))
}

func (p Provider) Prepare(ctx context.Context, spec clusters.Spec) (clusters.Prepared, error) {
	software, err := p.Host.Gather(ctx, spec, needs(spec))
	if err != nil {
		return clusters.Prepared{}, err
	}
	image, staged := software.Nodes[spec.Kubernetes].Tag, software.InPlace()
	volumes, err := p.Host.Share(ctx, spec, image, staged)
	if err != nil {
		return clusters.Prepared{}, err
	}
	return p.Host.Prepared(spec, software, func(name string) clusters.Instance {
		return New(p.Host, Spec{
			Name: name, Shape: spec.Shape, Image: image, BalancerImage: software.BalancerImage(), Images: software.StartImages(),
			Volumes: volumes, Content: software.StartContent(spec.Kubernetes), NoSnapshot: spec.NoSnapshot(), Own: spec.Own,
			Prepare: func(ctx context.Context, node clusters.Node) error {
				return software.Install(ctx, node, spec.Kubernetes)
			},
		})
	}), nil
}

func (c *Cluster) Start(ctx context.Context, hooks clusters.Hooks) (_ time.Time, err error) {
	bounded, cancel := wait.Within(ctx, setup.BootLimit)
	defer cancel()
	var origin snapshot.Snapshot
	if c.NoSnapshot {
		err = hooks.Phase("create a "+c.Kubernetes.String()+" cluster", "create", func(log io.Writer) error { return c.create(bounded, hooks, log) })
	} else {
		err = hooks.Phase("restore a "+c.Kubernetes.String()+" cluster", "create", func(log io.Writer) (err error) {
			origin, err = c.restore(bounded, hooks, log)
			return err
		})
	}
	if err == nil {
		err = c.withKubelets(hooks.Accept)(bounded)
	}
	if err != nil && ctx.Err() == nil {
		err = errors.Join(err, origin.Discard())
	}
	return origin.Taken, err
}

func (c *Cluster) Keep(plan, arm string) error {
	return errors.Join(c.host.Register(c.Name, plan, arm, c.Nodes()), c.Release())
}
