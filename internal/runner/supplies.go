package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/images"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// supplies are the images and binaries that one plan needs.
type supplies struct {
	node *images.Image
	// balancer is nil for a cluster that has none.
	balancer *images.Image
	// releases has the upgrades' targets.
	releases map[release.Version]*images.Release
	// The components that start at a version of their own come from another release, or are additions.
	borrowed  map[string]*images.Release
	additions []*images.Addition
}

func gather(ctx context.Context, source images.Source, plan scenario.Plan) (s supplies, err error) {
	layout := plan.Cluster
	if s.node, err = source.Node(ctx, layout.Kubernetes); err != nil {
		return s, err
	}
	if layout.CanGrow() {
		if s.balancer, err = source.Balancer(ctx, layout.Kubernetes); err != nil {
			return s, err
		}
	}
	s.releases, s.borrowed = map[release.Version]*images.Release{}, map[string]*images.Release{}
	for _, target := range plan.Targets() {
		if s.releases[target], err = source.Release(ctx, target); err != nil {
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
	return s, nil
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

func (s supplies) putStartVersions(ctx context.Context, node clusters.Node) error {
	staged := map[release.Version]bool{}
	for name, r := range s.borrowed {
		if !staged[r.Version] {
			if err := operations.Stage(ctx, node, r); err != nil {
				return err
			}
			staged[r.Version] = true
		}
		if slices.Contains(images.NodePrograms, name) {
			if err := clusters.Run(ctx, node, nil, operations.Install(r.Version, name)); err != nil {
				return err
			}
		}
	}
	for _, addition := range s.additions {
		if err := operations.StageImage(ctx, node, addition); err != nil {
			return err
		}
	}
	return nil
}

// components lists all that a result records.
func (s supplies) components(plan scenario.Plan) []release.Component {
	all := slices.Concat(s.node.Components, s.chosen())
	if s.balancer != nil {
		all = append(all, s.balancer.Components...)
	}
	for _, target := range plan.Targets() {
		all = append(all, s.releases[target].Components...)
	}
	return all
}
