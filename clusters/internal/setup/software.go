package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/release"
)

// Needs is what a provider wants gathered, beside what the Spec itself names.
type Needs struct {
	// Nodes are the versions that nodes boot at, and Releases those whose binaries and images are put on nodes.
	Nodes, Releases []release.Version
	// Managers and Clusterctl ask for Cluster API's.
	Managers, Clusterctl bool
}

// Software is the images and binaries of one Spec.
type Software struct {
	start release.Version
	Nodes map[release.Version]*images.Image
	// balancer is nil for a cluster that has none.
	balancer *images.Image
	Releases map[release.Version]*images.Release
	// The components that start at a version of their own come from another release, or are additions.
	borrowed  map[string]*images.Release
	additions []*images.Addition
	Managers  []images.Manager
	// Clusterctl is the path of that program.
	Clusterctl string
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

// gather gets all the parts side by side. load gets each image that containers start from, as soon as that is there.
func gather(ctx context.Context, source images.Source, spec clusters.Spec, needs Needs, load func(context.Context, *images.Image) error) (s Software, err error) {
	if err := checkRegistries(spec); err != nil {
		return s, err
	}
	var additions, borrowers []string
	s.start = spec.Kubernetes
	wanted := slices.Clone(needs.Releases)
	for _, component := range slices.Sorted(maps.Keys(spec.Versions)) {
		if images.HasOwnVersions(component) {
			additions = append(additions, component)
		} else if slices.Contains(release.Programs(), component) {
			version, err := release.Parse(spec.Versions[component])
			if err != nil {
				return s, err
			}
			borrowers, wanted = append(borrowers, component), append(wanted, version)
		}
	}
	var nodes []*images.Image
	var releases []*images.Release
	group, parts := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		nodes, err = together.Map(parts, needs.Nodes, func(ctx context.Context, version release.Version) (*images.Image, error) {
			image, err := source.Node(ctx, version)
			if err != nil {
				return nil, err
			}
			return image, load(ctx, image)
		})
		return err
	})
	group.Go(func() (err error) {
		releases, err = together.Map(parts, wanted, source.Release)
		return err
	})
	group.Go(func() (err error) {
		s.containerds, err = together.Map(parts, containerdsOf(spec), source.Containerd)
		return err
	})
	group.Go(func() (err error) {
		s.additions, err = together.Map(parts, additions, func(ctx context.Context, component string) (*images.Addition, error) {
			return source.Addition(ctx, spec.Kubernetes, component, spec.Versions[component])
		})
		return err
	})
	if spec.Balancer {
		group.Go(func() (err error) {
			s.balancer, err = source.Balancer(parts)
			return err
		})
	}
	if needs.Managers {
		group.Go(func() (err error) {
			s.Managers, err = source.Managers(parts, clusterAPIOf(spec))
			return err
		})
	}
	if needs.Clusterctl {
		group.Go(func() (err error) {
			s.Clusterctl, err = source.Clusterctl(parts, spec.ClusterAPI)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return s, err
	}

	s.Nodes, s.Releases, s.borrowed = map[release.Version]*images.Image{}, map[release.Version]*images.Release{}, map[string]*images.Release{}
	for i, version := range needs.Nodes {
		s.Nodes[version] = nodes[i]
	}
	for i, version := range needs.Releases {
		s.Releases[version] = releases[i]
	}
	for i, component := range borrowers {
		s.borrowed[component] = releases[len(needs.Releases)+i]
	}
	for _, containerd := range s.containerds {
		if containerd.Version.String() == spec.Versions["containerd"] {
			s.startContainerd = containerd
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

func clusterAPIOf(spec clusters.Spec) images.ClusterAPI {
	wanted := images.ClusterAPI{Release: spec.ClusterAPI, Chosen: map[string]release.Version{}}
	for _, manager := range release.Managers() {
		if version, err := release.Parse(spec.Versions[manager]); err == nil {
			wanted.Chosen[manager] = version
		}
	}
	return wanted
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
