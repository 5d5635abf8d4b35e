package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/relapse/relapse/clusters/images"
	"github.com/relapse/relapse/clusters/nodes"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// supplies are the images and binaries that one plan needs.
type supplies struct {
	// nodes has the image of the starting version and, on CAPD, of each target.
	nodes map[release.Version]*images.Image
	// balancer is nil for a cluster that has none.
	balancer *images.Image
	// releases has the upgrades' targets and, on CAPD, the starting version.
	releases map[release.Version]*images.Release
	// The components that start at a version of their own come from another release, or are additions.
	borrowed  map[string]*images.Release
	additions []*images.Addition
	managers  []images.Manager
	// implied has the etcd that a borrowed kubeadm chooses by itself, which may be neither release's own.
	implied []*images.Addition
	// These hold the user's builds, but for those that are among the managers.
	ownPrograms []release.Binary
	ownImages   []*images.Addition
	// stocks has one for each of nodes, unless clusters are to be fresh.
	stocks          map[release.Version]nodes.Stock
	managementStock nodes.Stock
}

// suppliesKey is the same for plans that need the same.
func suppliesKey(plan scenario.Plan) string {
	return fmt.Sprint(plan.Cluster.Provider, plan.Cluster.Kubernetes, plan.Cluster.ClusterAPI, plan.Cluster.Versions, plan.Cluster.CanGrow(), plan.Targets(), plan.Binaries)
}

// gather gives up before its downloads and builds fill the host's disk or memory.
func gather(ctx context.Context, source images.Source, plan scenario.Plan) (s supplies, err error) {
	err = host.Guard(ctx, []host.Room{source.Cache.Room()}, func(ctx context.Context) (err error) {
		s, err = gatherAll(ctx, source, plan)
		return err
	})
	return s, err
}

func gatherAll(ctx context.Context, source images.Source, plan scenario.Plan) (s supplies, err error) {
	layout := plan.Cluster
	if err := checkRegistries(plan); err != nil {
		return s, err
	}
	booted, staged := []release.Version{layout.Kubernetes}, plan.Targets()
	if layout.Managed() {
		booted = append(booted, staged...)
		staged = booted
	}
	s.nodes = map[release.Version]*images.Image{}
	for _, version := range booted {
		if s.nodes[version], err = source.Node(ctx, version); err != nil {
			return s, err
		}
	}
	if layout.CanGrow() {
		if s.balancer, err = source.Balancer(ctx, layout.Kubernetes); err != nil {
			return s, err
		}
	}
	s.releases, s.borrowed = map[release.Version]*images.Release{}, map[string]*images.Release{}
	for _, target := range staged {
		if s.releases[target], err = source.Release(ctx, target); err != nil {
			return s, err
		}
	}
	if layout.Managed() {
		if s.managers, err = source.Managers(ctx, layout.ClusterAPI, s.releases[layout.Kubernetes]); err != nil {
			return s, err
		}
	}
	for _, component := range slices.Sorted(maps.Keys(layout.Versions)) {
		if images.HasOwnVersions(component) {
			addition, err := source.Addition(ctx, layout.Kubernetes, component, layout.Versions[component])
			if err != nil {
				return s, err
			}
			s.additions = append(s.additions, addition)
			continue
		}
		version, err := release.Parse(layout.Versions[component])
		if err == nil {
			s.borrowed[component], err = source.Release(ctx, version)
		}
		if err != nil {
			return s, err
		}
	}
	if kubeadm := s.borrowed["kubeadm"]; kubeadm != nil && layout.Versions["etcd"] == "" {
		tag, err := kubeadm.EtcdFor(ctx, layout.Kubernetes)
		if err != nil {
			return s, err
		}
		etcd, err := source.Addition(ctx, layout.Kubernetes, "etcd", tag)
		if err != nil {
			return s, err
		}
		s.implied = append(s.implied, etcd)
	}
	err = s.gatherOwn(ctx, source, plan.Binaries)
	return s, err
}

// checkRegistries refuses a kubeadm that would ask for images under names that they do not have on the nodes.
// A cluster keeps the registry that it was made with, and kubeadm only ever moves it from the old to the new.
func checkRegistries(plan scenario.Plan) error {
	current := plan.Cluster.Kubernetes
	if kubeadm, err := release.Parse(plan.Cluster.Versions["kubeadm"]); err == nil && kubeadm.Registry() != current.Registry() {
		return fmt.Errorf("kubeadm %s looks for images in %s, and those of %s are in %s: take a kubeadm that has the same registry", kubeadm, kubeadm.Registry(), current, current.Registry())
	}
	for _, target := range plan.Targets() {
		if current.Registry() == release.Registry && target.Registry() != release.Registry {
			return fmt.Errorf("a cluster of %s takes its images from %s, and those of %s are in %s: upgrade to a later patch release", current, current.Registry(), target, target.Registry())
		}
		current = target
	}
	return nil
}

// chosen lists the components that start at a version of their own.
func (s supplies) chosen() (all []release.Component) {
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

func (s supplies) startImages() map[string]string { return imagesOf(s.chosen()) }

func imagesOf(components []release.Component) map[string]string {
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
func (s supplies) forEngine() []*images.Image {
	all := slices.Collect(maps.Values(s.nodes))
	if s.balancer != nil {
		all = append(all, s.balancer)
	}
	return all
}

func (s supplies) nodeTags() map[release.Version]string {
	tags := map[release.Version]string{}
	for version, image := range s.nodes {
		tags[version] = image.Tag
	}
	return tags
}

// components lists all that a result records.
func (s supplies) components(plan scenario.Plan) []release.Component {
	all := slices.Concat(s.nodes[plan.Cluster.Kubernetes].Components, s.chosen())
	for _, addition := range s.implied {
		if !slices.Contains(all, addition.Component) {
			all = append(all, addition.Component)
		}
	}
	if s.balancer != nil {
		all = append(all, s.balancer.Components...)
	}
	for _, target := range plan.Targets() {
		all = append(all, s.releases[target].Components...)
		if image, booted := s.nodes[target]; booted {
			all = append(all, slices.DeleteFunc(slices.Clone(image.Components), func(c release.Component) bool { return slices.Contains(all, c) })...)
		}
	}
	for _, manager := range s.managers {
		all = append(all, manager.Image.Component)
	}
	return s.withOwn(all)
}
