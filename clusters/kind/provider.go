package kind

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/release"
)

// Provider makes clusters that are upgraded in place. Each is a *Cluster.
type Provider struct{ Host *setup.Host }

// Prepare implements clusters.Provider.
func (p Provider) Prepare(ctx context.Context, spec clusters.Spec) (clusters.Prepared, error) {
	software, err := p.Host.Gather(ctx, spec, setup.Needs{Nodes: []release.Version{spec.Kubernetes}, Releases: spec.Targets})
	if err != nil {
		return clusters.Prepared{}, err
	}
	image, staged := software.Nodes[spec.Kubernetes].Tag, software.InPlace()
	volumes, err := p.Host.Share(ctx, spec, image, staged)
	if err != nil {
		return clusters.Prepared{}, err
	}
	prepare := func(ctx context.Context, node clusters.Node) error {
		if spec.Fresh {
			if err := staged.Put(ctx, node); err != nil {
				return err
			}
		}
		return software.Install(ctx, node, spec.Kubernetes)
	}
	return p.Host.Prepared(spec, software, func(name string) clusters.Instance {
		c := New(p.Host.Engine, Spec{
			Name: name, Image: image, BalancerImage: software.BalancerImage(), Kubernetes: spec.Kubernetes,
			ControlPlanes: spec.ControlPlanes, Workers: spec.Workers, Spares: spec.Spares, DualStack: spec.DualStack,
			FileCheckFrequency: spec.FileCheckFrequency, SyncFrequency: spec.SyncFrequency,
			RequestTimeout: spec.RequestTimeout, NoLeaderElection: spec.NoLeaderElection,
			Patches: spec.Patches, Disks: spec.Disks, Images: software.StartImages(),
			Volumes: volumes, Content: software.StartContent(spec.Kubernetes), Prepare: prepare,
		})
		c.host, c.noSnapshot = p.Host, spec.Fresh || spec.SecretPatches
		return c
	}), nil
}

// Start implements clusters.Instance.
func (c *Cluster) Start(ctx context.Context, hooks clusters.Hooks) (taken time.Time, err error) {
	bounded, cancel := context.WithTimeout(ctx, setup.BootLimit)
	defer cancel()
	verb := "restore"
	if c.noSnapshot {
		verb = "create"
	}
	err = hooks.Phase(verb+" a "+c.Kubernetes.String()+" cluster", "create", func(log io.Writer) (err error) {
		if c.noSnapshot {
			return c.Create(bounded, c.host.Cache, log)
		}
		taken, err = c.Restore(bounded, Restoring{Cache: c.host.Cache, Log: log, Tell: hooks.Tell, Finish: hooks.Settle})
		return err
	})
	if err == nil {
		err = hooks.Accept(bounded)
	}
	if err != nil && ctx.Err() == nil {
		err = errors.Join(err, c.DiscardSnapshot())
	}
	return taken, err
}

// Keep implements clusters.Instance.
func (c *Cluster) Keep(plan, arm string) error {
	return errors.Join(c.host.Register(c.Name, plan, arm, c.Nodes()), c.Release())
}
