// Package capd makes clusters with Cluster API's own managers and its Docker provider. Importing it registers that
// provider, and defines controller-runtime's flag -kubeconfig, so a program has to ask for it.
//
// The managers run in a kind cluster of one node. CAPD reaches the engine only through a gate in this process, which
// hardens each container that it asks for, and tells the Cluster of it.
package capd

import (
	"context"
	"maps"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/clusters/providers"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

func init() {
	providers.Register("capd", func(host *setup.Host) clusters.Provider { return provider{host} })
}

type provider struct{ host *setup.Host }

// prepared is what the clusters of one Spec share.
type prepared struct {
	clusters.Spec
	host           *setup.Host
	software       setup.Software
	managementSpec kind.Spec
	// Images has the node image of each version that they will run, and volumes what goes with it.
	Images        map[release.Version]string
	volumes       map[release.Version]nodes.Volumes
	balancerImage string
}

func needs(spec clusters.Spec) setup.Needs {
	versions := append([]release.Version{spec.Kubernetes}, spec.Targets...)
	return setup.Needs{Nodes: versions, Releases: versions, Managers: true}
}

func (pr provider) Predict(ctx context.Context, spec clusters.Spec) ([]string, error) {
	return pr.host.Predict(ctx, spec, needs(spec))
}

func (pr provider) Prepare(ctx context.Context, spec clusters.Spec) (none clusters.Prepared, err error) {
	p := &prepared{Spec: spec, host: pr.host, Images: map[release.Version]string{}, volumes: map[release.Version]nodes.Volumes{}}
	if p.software, err = p.host.Gather(ctx, spec, needs(spec)); err != nil {
		return none, err
	}
	p.balancerImage = p.software.BalancerImage()
	for version, image := range p.software.Nodes {
		staged, err := stagingFor(p.software.Releases, version)
		if p.Images[version] = image.Tag; err == nil {
			p.volumes[version], err = p.host.Share(ctx, spec, image.Tag, staged)
		}
		if err != nil {
			return none, err
		}
	}
	err = p.prepareManagement(ctx)
	return p.host.Prepared(spec, p.software, func(name string) clusters.Instance { return p.newCluster(name) }), err
}

func (p *prepared) prepareManagement(ctx context.Context) error {
	// The user's builds are set apart, as each would need volumes of its own.
	var upstream, own setup.Staging
	var content []string
	for _, manager := range p.software.Managers {
		if content = append(content, cache.Key(string(manager.Manifests))); manager.Image.Component.Replaces == "" {
			upstream.Images = append(upstream.Images, manager.Image)
		} else {
			own.Images = append(own.Images, manager.Image)
		}
	}
	volumes, err := p.host.Share(ctx, p.Spec, p.Images[p.Kubernetes], upstream)
	p.managementSpec = kind.Spec{
		NodeName: release.Management, Shape: clusters.Shape{Kubernetes: p.Kubernetes, ControlPlanes: 1, NoLeaderElection: true},
		Image: p.Images[p.Kubernetes], Volumes: volumes, Prepare: own.Put, Content: content, NoSnapshot: p.Fresh,
	}
	return err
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
