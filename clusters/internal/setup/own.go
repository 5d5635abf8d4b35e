package setup

import (
	"context"
	"fmt"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/release"
)

// gatherOwn makes the images that have the user's builds.
func (s *Software) gatherOwn(ctx context.Context, source images.Source, binaries []release.Binary) (err error) {
	for _, binary := range binaries {
		switch {
		case binary.IsManager():
			i := slices.IndexFunc(s.Managers, func(m images.Manager) bool { return m.Image.Component.Name == binary.Name })
			s.Managers[i].Image, err = s.Managers[i].Image.With(binary)
		case binary.InPod():
			err = s.gatherOwnImage(ctx, source, binary)
		default:
			s.ownPrograms = append(s.ownPrograms, binary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Software) gatherOwnImage(ctx context.Context, source images.Source, binary release.Binary) error {
	upstream, err := source.Release(ctx, binary.Release)
	if err != nil {
		return err
	}
	own, err := upstream.With(binary)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.ownImages, func(other *images.Addition) bool { return other.Component.Image == own.Component.Image }) {
		return fmt.Errorf("two of the releases share the image %s, so it can hold only one build of yours", own.Component.Image)
	}
	s.ownImages = append(s.ownImages, own)
	return nil
}

// putOwn gives a node that has booted at a release the user's builds. It comes after all that stages a release,
// since that brings upstream files and images of the same names.
func (s Software) putOwn(ctx context.Context, node clusters.Node, booted release.Version) error {
	for _, binary := range s.ownPrograms {
		err := clusters.Upload(ctx, node, binary.Path, clusters.Staged(binary.Release, binary.Name))
		if err == nil && binary.Release == booted {
			err = clusters.Run(ctx, node, nil, clusters.Install(booted, binary.Name))
		}
		if err != nil {
			return err
		}
	}
	for _, image := range s.ownImages {
		if err := stageImage(ctx, node, image.WriteArchive); err != nil {
			return err
		}
	}
	return nil
}

// withOwn puts the user's builds in place of the components that they replace.
func (s Software) withOwn(all []release.Component) []release.Component {
	for _, binary := range s.ownPrograms {
		replaced := func(c release.Component) bool { return c.Name == binary.Name && c.Version == binary.Release.String() }
		all = append(slices.DeleteFunc(all, replaced), images.OwnComponent(binary))
	}
	for _, image := range s.ownImages {
		all = append(slices.DeleteFunc(all, func(c release.Component) bool { return c.Image == image.Component.Image }), image.Component)
	}
	return all
}
