package images

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/relapse/relapse/internal/release"
)

// OwnComponent is what a result records of a user's build.
func OwnComponent(binary release.Binary) release.Component {
	return release.Component{
		Name: binary.Name, Version: "own build", Source: "the user's file " + filepath.Base(binary.Path), Digest: binary.Digest,
		Replaces: binary.Release.String(),
	}
}

// With returns the image with a user's build in place of its program. The tag stays, since kubeadm chooses by it.
func (a *Addition) With(binary release.Binary) (*Addition, error) {
	target := "/usr/local/bin/" + binary.Name
	if binary.IsManager() {
		target = "/manager"
	}
	layer, err := layerOf(entry{path: target, from: binary.Path, executable: true})
	if err != nil {
		return nil, err
	}
	own := &Addition{Component: OwnComponent(binary), tag: a.tag}
	own.Component.Image = a.Component.Image
	own.image, err = mutate.AppendLayers(a.image, layer)
	return own, err
}

// With does the same for one of the release's images.
func (r *Release) With(binary release.Binary) (*Addition, error) {
	i := slices.IndexFunc(r.Components, func(c release.Component) bool { return c.Name == binary.Name })
	if i < 0 {
		return nil, fmt.Errorf("%s has no image of %s", r.Version, binary.Name)
	}
	upstream, err := r.addition(r.Components[i])
	if err != nil {
		return nil, err
	}
	return upstream.With(binary)
}
