package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

// Staging is what a node gets beside its image. It is there before any step, so that a failure to bring it cannot pass
// for the incident.
type Staging struct {
	releases    []*images.Release
	Images      []*images.Addition
	containerds []*images.Containerd
}

// Put copies it to a node, which does not start to use it.
func (s Staging) Put(ctx context.Context, node clusters.Node) error {
	for _, r := range s.releases {
		if err := stageRelease(ctx, node, r); err != nil {
			return fmt.Errorf("staging %s: %w", r.Version, err)
		}
	}
	for _, image := range s.Images {
		if err := stageImage(ctx, node, image.WriteArchive); err != nil {
			return fmt.Errorf("staging %s: %w", image.Component.Image, err)
		}
	}
	for _, containerd := range s.containerds {
		for _, program := range release.ContainerdPrograms() {
			if err := clusters.Upload(ctx, node, containerd.Program(program), clusters.Staged(containerd.Version, program)); err != nil {
				return fmt.Errorf("staging containerd %s: %w", containerd.Version, err)
			}
		}
	}
	return nil
}

func (s Staging) content() (all []string) {
	for _, r := range s.releases {
		all = append(all, fmt.Sprint(r.Components))
	}
	for _, image := range s.Images {
		all = append(all, fmt.Sprint(image.Component))
	}
	for _, containerd := range s.containerds {
		all = append(all, fmt.Sprint(containerd.Component))
	}
	return all
}

// Chosen is the staging of the components that start at a version of their own.
func (s Software) Chosen() Staging { return s.staging(map[release.Version]*images.Release{}) }

// InPlace is the staging of a node that is upgraded in place. It leaves out the user's builds, each of which would need
// volumes of its own.
func (s Software) InPlace() Staging { return s.staging(maps.Clone(s.Releases)) }

func (s Software) staging(wanted map[release.Version]*images.Release) Staging {
	for _, r := range s.borrowed {
		wanted[r.Version] = r
	}
	byVersion := func(a, b *images.Release) int { return a.Version.Compare(b.Version) }
	return Staging{slices.SortedFunc(maps.Values(wanted), byVersion), slices.Concat(s.additions, s.implied), s.containerds}
}

// Install gives a node that has booted at a version, and has its staging, its starting programs and the user's builds.
func (s Software) Install(ctx context.Context, node clusters.Node, booted release.Version) error {
	if s.startContainerd != nil && booted == s.start {
		if err := clusters.Run(ctx, node, nil, clusters.UseContainerd(s.startContainerd.Version)...); err != nil {
			return err
		}
	}
	for name, r := range s.borrowed {
		if slices.Contains(release.NodePrograms(), name) && booted == s.start {
			if err := clusters.Run(ctx, node, nil, clusters.Install(r.Version, name)); err != nil {
				return err
			}
		}
	}
	for _, image := range s.userImages {
		if err := image.put(ctx, node); err != nil {
			return err
		}
	}
	return s.putOwn(ctx, node, booted)
}

// StartContent is what a new cluster runs that its node image does not decide. The targets of upgrades are not part of it.
func (s Software) StartContent(start release.Version) []string {
	content := append(Staging{Images: s.ownImages}.content(), fmt.Sprint(s.chosen()))
	if s.startContainerd != nil {
		content = append(content, fmt.Sprint(s.startContainerd.Component))
	}
	for _, binary := range s.ownPrograms {
		if binary.Release == start || s.borrowed[binary.Name] != nil {
			content = append(content, binary.Name+" "+binary.Digest)
		}
	}
	return content
}

func stageRelease(ctx context.Context, node clusters.Node, r *images.Release) error {
	content, err := os.Open(r.Images())
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return importImages(ctx, node, content) })
	for _, program := range release.NodePrograms() {
		group.Go(func() error {
			return clusters.Upload(ctx, node, r.Program(program), clusters.Staged(r.Version, program))
		})
	}
	return errors.Join(group.Wait(), content.Close())
}

func stageImage(ctx context.Context, node clusters.Node, write func(io.Writer) error) error {
	content := archive.Pipe(write)
	return errors.Join(importImages(ctx, node, content), content.Close())
}

func importImages(ctx context.Context, node clusters.Node, content io.Reader) error {
	return node.Exec(ctx, clusters.Command{Args: []string{"ctr", "--namespace=k8s.io", "images", "import", "-"}, Stdin: content})
}
