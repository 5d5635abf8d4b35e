package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/engine"
	"github.com/relapse/relapse/clusters/images"
	"github.com/relapse/relapse/clusters/nodes"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// staging is what a node gets beside its image. It is there before any step, so that a failure to bring it cannot pass
// for the incident.
type staging struct {
	releases []*images.Release
	images   []*images.Addition
}

func (s staging) put(ctx context.Context, node clusters.Node) error {
	for _, r := range s.releases {
		if err := operations.Stage(ctx, node, r); err != nil {
			return fmt.Errorf("staging %s: %w", r.Version, err)
		}
	}
	for _, image := range s.images {
		if err := operations.StageImage(ctx, node, image); err != nil {
			return fmt.Errorf("staging %s: %w", image.Component.Image, err)
		}
	}
	return nil
}

func (s staging) content() (all []string) {
	for _, r := range s.releases {
		all = append(all, fmt.Sprint(r.Components))
	}
	for _, image := range s.images {
		all = append(all, fmt.Sprint(image.Component))
	}
	return all
}

// stagingFor a node that boots at a version leaves out the user's builds, each of which would need a stock of its own.
func (s supplies) stagingFor(booted release.Version) (staging, error) {
	if s.managers == nil {
		wanted := maps.Clone(s.releases)
		for _, r := range s.borrowed {
			wanted[r.Version] = r
		}
		byVersion := func(a, b *images.Release) int { return a.Version.Compare(b.Version) }
		return staging{slices.SortedFunc(maps.Values(wanted), byVersion), slices.Concat(s.additions, s.implied)}, nil
	}
	// CAPD runs kubeadm's preflight, which wants kubeadm's pause image, and kindest/node has only containerd's.
	pause, err := s.releases[booted].Additions("pause")
	staged := staging{images: pause}
	if err != nil {
		return staged, err
	}
	// A rollout's new nodes run the cluster's old kube-proxy and CoreDNS.
	own := imagesOf(s.releases[booted].Components)
	for _, version := range slices.SortedFunc(maps.Keys(s.releases), release.Version.Compare) {
		if version.Compare(booted) >= 0 {
			break
		}
		addons, err := s.releases[version].Additions("kube-proxy", "coredns")
		if err != nil {
			return staged, err
		}
		staged.images = append(staged.images, slices.DeleteFunc(addons, func(a *images.Addition) bool { return a.Component.Image == own[a.Component.Name] })...)
	}
	return staged, nil
}

// managerStaging has either the managers that are the user's builds, or the others.
func (s supplies) managerStaging(own bool) (managers staging) {
	for _, manager := range s.managers {
		if (manager.Image.Component.Replaces != "") == own {
			managers.images = append(managers.images, manager.Image)
		}
	}
	return managers
}

func (s *supplies) makeStocks(ctx context.Context, e *engine.Engine, store *cache.Cache, layout scenario.Cluster) (err error) {
	s.stocks = map[release.Version]nodes.Stock{}
	for version, image := range s.nodes {
		staged, err := s.stagingFor(version)
		if err != nil {
			return err
		}
		if s.stocks[version], err = nodes.NewStock(ctx, e, store, image.Tag, staged.content(), staged.put); err != nil {
			return err
		}
	}
	if s.managers != nil {
		staged := s.managerStaging(false)
		s.managementStock, err = nodes.NewStock(ctx, e, store, s.nodes[layout.Kubernetes].Tag, staged.content(), staged.put)
	}
	return err
}

// prepare gives a node that has booted at a version all that its stock lacks, and its starting programs.
func (s supplies) prepare(ctx context.Context, node clusters.Node, booted release.Version) error {
	if s.stocks == nil {
		staged, err := s.stagingFor(booted)
		if err == nil {
			err = staged.put(ctx, node)
		}
		if err != nil {
			return err
		}
	}
	for name, r := range s.borrowed {
		if slices.Contains(release.NodePrograms(), name) {
			if err := clusters.Run(ctx, node, nil, operations.Install(r.Version, name)); err != nil {
				return err
			}
		}
	}
	return s.putOwn(ctx, node, booted)
}

func (s supplies) prepareManagement(ctx context.Context, node clusters.Node) error {
	if s.stocks == nil {
		if err := s.managerStaging(false).put(ctx, node); err != nil {
			return err
		}
	}
	return s.managerStaging(true).put(ctx, node)
}

// startContent is what a new cluster runs that its node image does not decide. The targets of upgrades are not part of it.
func (s supplies) startContent(start release.Version) []string {
	content := append(staging{images: s.ownImages}.content(), fmt.Sprint(s.chosen()))
	for _, binary := range s.ownPrograms {
		if binary.Release == start || s.borrowed[binary.Name] != nil {
			content = append(content, binary.Name+" "+binary.Digest)
		}
	}
	return content
}
