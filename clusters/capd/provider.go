package capd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/release"
)

// Provider makes clusters that Cluster API runs, each with a management cluster of its own. Each is a *Cluster.
type Provider struct{ Host *setup.Host }

// Prepare implements clusters.Provider.
func (p Provider) Prepare(ctx context.Context, spec clusters.Spec) (none clusters.Prepared, err error) {
	if err := CheckDriver(); err != nil {
		return none, err
	}
	versions := append([]release.Version{spec.Kubernetes}, spec.Targets...)
	software, err := p.Host.Gather(ctx, spec, setup.Needs{Nodes: versions, Releases: versions, Managers: true})
	if err != nil {
		return none, err
	}
	tags, staged, volumes := map[release.Version]string{}, map[release.Version]setup.Staging{}, map[release.Version]nodes.Volumes{}
	for version, image := range software.Nodes {
		tags[version] = image.Tag
		if staged[version], err = stagingFor(software.Releases, version); err != nil {
			return none, err
		}
		if volumes[version], err = p.Host.Share(ctx, spec, image.Tag, staged[version]); err != nil {
			return none, err
		}
	}
	upstream, own := managerStaging(software.Managers)
	managementVolumes, err := p.Host.Share(ctx, spec, tags[spec.Kubernetes], upstream)
	if err != nil {
		return none, err
	}
	prepareManagement := func(ctx context.Context, node clusters.Node) error {
		if spec.Fresh {
			if err := upstream.Put(ctx, node); err != nil {
				return err
			}
		}
		return own.Put(ctx, node)
	}
	prepare := func(ctx context.Context, node clusters.Node, booted release.Version) error {
		if spec.Fresh {
			if err := staged[booted].Put(ctx, node); err != nil {
				return err
			}
		}
		return software.Install(ctx, node, booted)
	}
	return p.Host.Prepared(spec, software, func(name string) clusters.Instance {
		c := NewManagement(p.Host.Engine, ManagementSpec{
			Name: "capi-" + name, Image: tags[spec.Kubernetes], Kubernetes: spec.Kubernetes, ClusterAPI: spec.ClusterAPI,
			Managers: software.Managers, Volumes: managementVolumes, Prepare: prepareManagement,
		}).NewCluster(Spec{
			Name: name, Kubernetes: spec.Kubernetes, Images: tags, BalancerImage: software.BalancerImage(),
			ControlPlanes: spec.ControlPlanes, Machines: spec.ControlPlanes + spec.Later,
			FileCheckFrequency: spec.FileCheckFrequency, SyncFrequency: spec.SyncFrequency, RequestTimeout: spec.RequestTimeout,
			Patches: spec.Patches, Disks: spec.Disks, Volumes: volumes, Prepare: prepare,
		})
		c.host, c.fresh = p.Host, spec.Fresh
		return c
	}), nil
}

// stagingFor a node that boots at a version leaves out the user's builds, each of which would need volumes of its own.
func stagingFor(releases map[release.Version]*images.Release, booted release.Version) (staged setup.Staging, err error) {
	// CAPD runs kubeadm's preflight, which wants kubeadm's pause image, and kindest/node has only containerd's.
	if staged.Images, err = releases[booted].Additions("pause"); err != nil {
		return staged, err
	}
	// A rollout's new nodes run the cluster's old kube-proxy and CoreDNS.
	own := setup.ImagesOf(releases[booted].Components)
	for _, version := range slices.SortedFunc(maps.Keys(releases), release.Version.Compare) {
		if version.Compare(booted) >= 0 {
			break
		}
		addons, err := releases[version].Additions("kube-proxy", "coredns")
		if err != nil {
			return staged, err
		}
		staged.Images = append(staged.Images, slices.DeleteFunc(addons, func(a *images.Addition) bool { return a.Component.Image == own[a.Component.Name] })...)
	}
	return staged, nil
}

// managerStaging sets the managers that are the user's builds apart, for the same reason.
func managerStaging(managers []images.Manager) (upstream, own setup.Staging) {
	for _, manager := range managers {
		if manager.Image.Component.Replaces == "" {
			upstream.Images = append(upstream.Images, manager.Image)
		} else {
			own.Images = append(own.Images, manager.Image)
		}
	}
	return upstream, own
}

// Start implements clusters.Instance. Only the management cluster has a snapshot.
func (c *Cluster) Start(ctx context.Context, hooks clusters.Hooks) (taken time.Time, err error) {
	c.Leaving = hooks.Leaving
	m, verb := c.management, "restore"
	if c.fresh {
		verb = "create"
	}
	err = hooks.Phase(fmt.Sprintf("%s a management cluster with Cluster API %s", verb, m.ClusterAPI), "management", func(log io.Writer) (err error) {
		ctx, cancel := context.WithTimeout(ctx, setup.BootLimit)
		defer cancel()
		if c.fresh {
			return m.Create(ctx, c.host.Cache, log)
		}
		taken, err = m.Restore(ctx, c.host.Cache, log, hooks.Tell)
		return err
	})
	if err != nil {
		if ctx.Err() == nil {
			err = errors.Join(err, m.kind.DiscardSnapshot())
		}
		return taken, err
	}
	ctx, cancel := context.WithTimeout(ctx, setup.BootLimit)
	defer cancel()
	if err := hooks.Phase("create a "+c.Kubernetes.String()+" cluster", "create", func(log io.Writer) error { return c.Create(ctx, log) }); err != nil {
		return taken, err
	}
	return taken, hooks.Accept(ctx)
}

// Keep implements clusters.Instance.
func (c *Cluster) Keep(plan, arm string) error {
	c.host.Cache.Progress.Printf("the management cluster is kept as the node %s, but CAPD can no longer reach the engine", release.Management)
	return errors.Join(c.host.Register(c.Name, plan, arm, append(c.Nodes(), c.Management())), c.Release(), c.management.Release())
}
