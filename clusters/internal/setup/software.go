package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/release"
)

// Needs is what a provider wants gathered, beside what the Spec itself names.
type Needs struct {
	// Nodes are the versions that nodes boot at, and Releases those whose binaries and images are put on nodes.
	Nodes, Releases []release.Version
	// Managers asks for Cluster API's.
	Managers bool
}

// Software is the images and binaries of one Spec.
type Software struct {
	Nodes map[release.Version]*images.Image
	// balancer is nil for a cluster that has none.
	balancer *images.Image
	Releases map[release.Version]*images.Release
	// The components that start at a version of their own come from another release, or are additions.
	borrowed  map[string]*images.Release
	additions []*images.Addition
	Managers  []images.Manager
	// implied has the etcd that a borrowed kubeadm chooses by itself, which may be neither release's own.
	implied []*images.Addition
	// containerds has each that is staged, and startContainerd is nil unless nodes start with one of those.
	containerds     []*images.Containerd
	startContainerd *images.Containerd
	// These have the user's builds, but for those that are among the managers.
	ownPrograms []release.Binary
	ownImages   []*images.Addition
	userImages  []userImage
}

func gather(ctx context.Context, source images.Source, spec clusters.Spec, needs Needs) (s Software, err error) {
	if err := checkRegistries(spec); err != nil {
		return s, err
	}
	s.Nodes = map[release.Version]*images.Image{}
	for _, version := range needs.Nodes {
		if s.Nodes[version], err = source.Node(ctx, version); err != nil {
			return s, err
		}
	}
	if spec.Balancer {
		if s.balancer, err = source.Balancer(ctx); err != nil {
			return s, err
		}
	}
	s.Releases, s.borrowed = map[release.Version]*images.Release{}, map[string]*images.Release{}
	for _, target := range needs.Releases {
		if s.Releases[target], err = source.Release(ctx, target); err != nil {
			return s, err
		}
	}
	if needs.Managers {
		if s.Managers, err = source.Managers(ctx, spec.ClusterAPI, s.Releases[spec.Kubernetes]); err != nil {
			return s, err
		}
	}
	for _, version := range containerdsOf(spec) {
		containerd, err := source.Containerd(ctx, version)
		if err != nil {
			return s, err
		}
		if s.containerds = append(s.containerds, containerd); version.String() == spec.Versions["containerd"] {
			s.startContainerd = containerd
		}
	}
	for _, component := range slices.Sorted(maps.Keys(spec.Versions)) {
		if component == "containerd" {
			continue
		}
		if images.HasOwnVersions(component) {
			addition, err := source.Addition(ctx, spec.Kubernetes, component, spec.Versions[component])
			if err != nil {
				return s, err
			}
			s.additions = append(s.additions, addition)
			continue
		}
		version, err := release.Parse(spec.Versions[component])
		if err == nil {
			s.borrowed[component], err = source.Release(ctx, version)
		}
		if err != nil {
			return s, err
		}
	}
	if kubeadm := s.borrowed["kubeadm"]; kubeadm != nil && spec.Versions["etcd"] == "" {
		tag, err := kubeadm.EtcdFor(ctx, spec.Kubernetes)
		if err != nil {
			return s, err
		}
		etcd, err := source.Addition(ctx, spec.Kubernetes, "etcd", tag)
		if err != nil {
			return s, err
		}
		s.implied = append(s.implied, etcd)
	}
	err = s.gatherOwn(ctx, source, spec.Binaries)
	return s, err
}

func containerdsOf(spec clusters.Spec) []release.Version {
	all := slices.Clone(spec.Containerds)
	if start, err := release.Parse(spec.Versions["containerd"]); err == nil {
		all = append(all, start)
	}
	slices.SortFunc(all, release.Version.Compare)
	return slices.Compact(all)
}

// checkRegistries refuses a kubeadm that would ask for images under names that they do not have on the nodes.
// A cluster keeps the registry that it was made with, and kubeadm only ever moves it from the old to the new.
func checkRegistries(spec clusters.Spec) error {
	current := spec.Kubernetes
	if kubeadm, err := release.Parse(spec.Versions["kubeadm"]); err == nil && kubeadm.Registry() != current.Registry() {
		return fmt.Errorf("kubeadm %s looks for images in %s, and those of %s are in %s: take a kubeadm that has the same registry", kubeadm, kubeadm.Registry(), current, current.Registry())
	}
	for _, target := range spec.Targets {
		if current.Registry() == release.Registry && target.Registry() != release.Registry {
			return fmt.Errorf("a cluster of %s takes its images from %s, and those of %s are in %s: upgrade to a later patch release", current, current.Registry(), target, target.Registry())
		}
		current = target
	}
	return nil
}

// chosen lists the components that start at a version of their own.
func (s Software) chosen() (all []release.Component) {
	for _, name := range slices.Sorted(maps.Keys(s.borrowed)) {
		for _, component := range s.borrowed[name].Components {
			if component.Name == name {
				all = append(all, component)
			}
		}
	}
	for _, addition := range s.additions {
		all = append(all, addition.Component)
	}
	return all
}

// StartImages has the images of those.
func (s Software) StartImages() map[string]string { return ImagesOf(s.chosen()) }

// ImagesOf maps the name of each component that kubeadm runs in a pod to its image.
func ImagesOf(components []release.Component) map[string]string {
	byName := map[string]string{}
	for _, component := range components {
		// The runtime, not kubeadm, picks the pause image.
		if component.Image != "" && component.Name != "pause" {
			byName[component.Name] = component.Image
		}
	}
	return byName
}

// forEngine lists the images that containers start from.
func (s Software) forEngine() []*images.Image {
	all := slices.Collect(maps.Values(s.Nodes))
	if s.balancer != nil {
		all = append(all, s.balancer)
	}
	return all
}

// BalancerImage is empty for a cluster that has no balancer.
func (s Software) BalancerImage() string {
	if s.balancer == nil {
		return ""
	}
	return s.balancer.Tag
}

// components lists all that a result records.
func (s Software) components(spec clusters.Spec) []release.Component {
	all := slices.Concat(s.Nodes[spec.Kubernetes].Components, s.chosen())
	if s.startContainerd != nil {
		all = s.startContainerd.InPlaceOfOwn(all)
	}
	for _, containerd := range s.containerds {
		if !slices.Contains(all, containerd.Component) {
			all = append(all, containerd.Component)
		}
	}
	for _, addition := range s.implied {
		if !slices.Contains(all, addition.Component) {
			all = append(all, addition.Component)
		}
	}
	if s.balancer != nil {
		all = append(all, s.balancer.Components...)
	}
	for _, target := range spec.Targets {
		all = append(all, s.Releases[target].Components...)
		if image, booted := s.Nodes[target]; booted {
			all = append(all, slices.DeleteFunc(slices.Clone(image.Components), func(c release.Component) bool { return slices.Contains(all, c) })...)
		}
	}
	for _, manager := range s.Managers {
		all = append(all, manager.Image.Component)
	}
	for _, image := range s.userImages {
		all = append(all, image.Component)
	}
	return s.withOwn(all)
}
