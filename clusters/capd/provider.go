// Package capd makes clusters with Cluster API's own managers and its Docker provider. Importing it registers that
// provider, and defines controller-runtime's flag -kubeconfig, so a program has to ask for it.
//
// The managers run in a kind cluster of one node, or in the cluster itself. CAPD reaches the engine only through a gate in this process, which
// hardens each container that it asks for, and tells the Cluster of it.
package capd

import (
	"context"
	"fmt"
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
	// ownManagers has the images with a build of the user's, each of which would need volumes of its own.
	ownManagers setup.Staging
}

func needs(spec clusters.Spec) setup.Needs {
	versions := append([]release.Version{spec.Kubernetes}, spec.Targets...)
	return setup.Needs{Nodes: versions, Releases: versions, Managers: true, Clusterctl: spec.SelfHosted}
}

func (pr provider) Predict(ctx context.Context, spec clusters.Spec) ([]string, error) {
	if err := checkReleases(spec); err != nil {
		return nil, err
	}
	return pr.host.Predict(ctx, spec, needs(spec))
}

// ecdsaGateGone is the first release line whose kubeadm refuses the feature gate PublicKeysECDSA.
const ecdsaGateGone = 37

// checkReleases refuses those that one KubeadmControlPlane's configuration cannot serve.
func checkReleases(spec clusters.Spec) error {
	for _, version := range needs(spec).Releases {
		if from := spec.Kubernetes.Registry(); version.Registry() != from {
			return fmt.Errorf("%s has its images in %s and %s in %s, and provider capd keeps a cluster with one registry", spec.Kubernetes, from, version, version.Registry())
		}
		if spec.ECDSA && version.AtLeast(ecdsaGateGone) {
			return fmt.Errorf("the kubeadm of %s lacks the feature gate PublicKeysECDSA, so remove cluster.keys", version)
		}
	}
	return nil
}

func (pr provider) Prepare(ctx context.Context, spec clusters.Spec) (none clusters.Prepared, err error) {
	if err := checkReleases(spec); err != nil {
		return none, err
	}
	p := &prepared{Spec: spec, host: pr.host, Images: map[release.Version]string{}, volumes: map[release.Version]nodes.Volumes{}}
	if p.software, err = p.host.Gather(ctx, spec, needs(spec)); err != nil {
		return none, err
	}
	p.balancerImage = p.software.BalancerImage()
	var managers setup.Staging
	for _, manager := range p.software.Managers {
		if manager.Image.Component.Replaces == "" {
			managers.Images = append(managers.Images, manager.Image)
		} else {
			p.ownManagers.Images = append(p.ownManagers.Images, manager.Image)
		}
	}
	for version, image := range p.software.Nodes {
		staged, err := p.stagingFor(version)
		if spec.SelfHosted {
			staged.Images = append(staged.Images, managers.Images...)
		}
		if p.Images[version] = image.Tag; err == nil {
			p.volumes[version], err = p.host.Share(ctx, spec, image.Tag, staged)
		}
		if err != nil {
			return none, err
		}
	}
	err = p.prepareManagement(ctx, managers)
	return p.host.Prepared(spec, p.software, func(name string) clusters.Instance { return p.newCluster(name) }), err
}

func (p *prepared) prepareManagement(ctx context.Context, managers setup.Staging) error {
	var content []string
	for _, manager := range p.software.Managers {
		content = append(content, cache.Key(string(manager.Manifests)), fmt.Sprint(manager.Image.Component))
	}
	volumes, err := p.host.Share(ctx, p.Spec, p.Images[p.Kubernetes], managers)
	p.managementSpec = kind.Spec{
		NodeName: release.Management, Shape: clusters.Shape{Kubernetes: p.Kubernetes, ControlPlanes: 1, NoLeaderElection: true, Patches: managementPatches(p.Kubernetes)},
		Image: p.Images[p.Kubernetes], Volumes: volumes, Prepare: p.ownManagers.Put, Content: content,
		// It is saved with the cluster that it makes.
		NoSnapshot: true,
	}
	return err
}

// stagingFor a node that boots at a version leaves out the user's builds, each of which would need volumes of its own.
func (p *prepared) stagingFor(booted release.Version) (setup.Staging, error) {
	staged, releases := p.software.Chosen(), p.software.Releases
	own := setup.ImagesOf(releases[booted].Components)
	for _, version := range slices.SortedFunc(maps.Keys(releases), release.Version.Compare) {
		// CAPD runs kubeadm's preflight, which wants kubeadm's pause image, and kindest/node has only containerd's.
		// relapse's own Deployment has that of a control plane, and may land on a node of another release.
		names := []string{"pause"}
		switch order := version.Compare(booted); {
		case order < 0:
			// A rollout's new nodes run the cluster's old kube-proxy and CoreDNS.
			names = append(names, "kube-proxy", "coredns")
		case order > 0 && p.hasWorkers():
			// Its old workers run the new kube-proxy.
			names = append(names, "kube-proxy")
		}
		addons, err := releases[version].Additions(names...)
		if err != nil {
			return staged, err
		}
		staged.Images = append(staged.Images, slices.DeleteFunc(addons, func(a *images.Addition) bool { return a.Component.Image == own[a.Component.Name] })...)
	}
	return staged, nil
}
