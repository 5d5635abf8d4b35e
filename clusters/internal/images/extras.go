package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

const publishedHAProxy = "haproxy:3.2"

// CAPD writes haproxy's configuration with mkdir and cp.
var haproxyRoot = debian.Root{Name: "haproxy-root", Variant: "extract", Packages: []string{"haproxy", "coreutils"}}

// Balancer returns an image with haproxy on its PATH.
func (s Source) Balancer(ctx context.Context) (*Image, error) {
	component := release.Component{Name: "haproxy", Source: "pulled"}
	_, component.Version, _ = strings.Cut(publishedHAProxy, ":")
	published, err := s.pull(ctx, publishedHAProxy)
	image := published.image
	if errors.Is(err, errUnavailable) {
		component.Version, component.Source = debian.Suite, "Debian packages"
		if image, err = s.debianImage(ctx, haproxyRoot); err == nil {
			image, err = withFiles(image, v1.Config{})
		}
	}
	if err != nil {
		return nil, err
	}
	id, err := image.ConfigName()
	component.Digest = id.String()
	return &Image{Tag: s.localTag("haproxy", id), Components: []release.Component{component}, image: image}, err
}

// Addition is one image for a node's runtime, beside those of the node's own release.
type Addition struct {
	Component release.Component
	tag       name.Tag
	image     v1.Image
}

var repositories = map[string]string{"etcd": "etcd", "coredns": "coredns/coredns"}

// HasOwnVersions reports whether a component is released apart from Kubernetes, and so comes from Addition.
func HasOwnVersions(component string) bool { return repositories[component] != "" }

// Addition returns a component by the tag of its image, under the name by which a cluster of a version knows it.
func (s Source) Addition(ctx context.Context, version release.Version, component, imageTag string) (*Addition, error) {
	tag, err := additionTag(version, component, imageTag)
	if err != nil {
		return nil, err
	}
	pod, err := s.podImage(ctx, tag, version)
	if err != nil {
		return nil, err
	}
	image, err := pod.image()
	return &Addition{pod.component, tag, image}, err
}

// Named pulls any image.
func (s Source) Named(ctx context.Context, reference string) (*Addition, error) {
	tag, tagErr := name.NewTag(reference)
	pulled, err := s.pull(ctx, reference)
	return &Addition{release.Component{Image: reference, Digest: pulled.digest}, tag, pulled.image}, cmp.Or(tagErr, err)
}

func additionTag(version release.Version, component, imageTag string) (name.Tag, error) {
	return name.NewTag(version.Registry() + "/" + repositories[component] + ":" + imageTag)
}

// WriteArchive writes the image in the form that ctr imports.
func (a *Addition) WriteArchive(out io.Writer) error { return tarball.Write(a.tag, a.image, out) }

// Additions returns some of the release's images, by the names of their components.
func (r *Release) Additions(names ...string) (additions []*Addition, err error) {
	for _, component := range r.Components {
		if !slices.Contains(names, component.Name) {
			continue
		}
		a, err := r.addition(component)
		if err != nil {
			return nil, err
		}
		additions = append(additions, a)
	}
	return additions, nil
}

func (r *Release) addition(component release.Component) (a *Addition, err error) {
	a = &Addition{Component: component}
	if a.tag, err = name.NewTag(component.Image); err == nil {
		a.image, err = tarball.ImageFromPath(r.Images(), &a.tag)
	}
	return a, err
}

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
	layer, err := layerOf(archive.File{Path: target, From: binary.Path, Executable: true})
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
