package setup

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/release"
)

// Predict says what Gather would build, and what it lacks for that.
func (h *Host) Predict(ctx context.Context, spec clusters.Spec, needs Needs) ([]string, error) {
	if h.predicting == nil {
		h.predicting = new(images.NewSource(h.Cache, nil))
	}
	source := *h.predicting
	source.Own = spec.Binaries
	p := source.Predict()
	for _, version := range needs.Nodes {
		p.Node(ctx, version)
	}
	for _, version := range needs.Releases {
		p.Release(ctx, version)
	}
	if spec.Balancer {
		p.Balancer(ctx)
	}
	if needs.Managers {
		p.Managers(ctx, clusterAPIOf(spec))
	}
	if needs.Clusterctl {
		p.Clusterctl(spec.ClusterAPI)
	}
	for _, version := range containerdsOf(spec) {
		p.Containerd(version)
	}
	for _, component := range slices.Sorted(maps.Keys(spec.Versions)) {
		if images.HasOwnVersions(component) {
			p.Addition(ctx, spec.Kubernetes, component, spec.Versions[component])
		} else if version, err := release.Parse(spec.Versions[component]); err == nil && slices.Contains(release.Programs(), component) {
			p.Release(ctx, version)
		}
	}
	return p.Builds, errors.Join(checkRegistries(spec), p.Err())
}
