package images

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

var (
	publishedHAProxy = name.MustParseReference("haproxy:3.2")
	// CAPD writes haproxy's configuration with mkdir and cp.
	haproxyRoot = debian.Root{Name: "haproxy-root", Variant: "extract", Packages: []string{"haproxy", "coreutils"}}
)

// Balancer returns an image with haproxy on its PATH. It is pulled if the nodes of the version are.
func (s Source) Balancer(ctx context.Context, version release.Version) (*Image, error) {
	component := release.Component{Name: "haproxy", Version: publishedHAProxy.Identifier(), Source: "pulled"}
	var image v1.Image
	var err error
	if _, pulled := s.choose(ctx, version); pulled {
		image, err = s.pull(ctx, "pulled-haproxy", publishedHAProxy)
	} else {
		component.Version, component.Source = debian.Suite, "Debian packages"
		image, err = s.buildBalancer(ctx)
	}
	if err != nil {
		return nil, err
	}
	id, err := image.ConfigName()
	component.Digest = id.String()
	return &Image{Tag: s.localTag("haproxy", id), Components: []release.Component{component}, image: image}, err
}

func (s Source) buildBalancer(ctx context.Context) (v1.Image, error) {
	root, err := haproxyRoot.Build(ctx, s.Cache)
	if err != nil {
		return nil, err
	}
	layer, err := layerFromArchive(root)
	if err != nil {
		return nil, err
	}
	return newImage(v1.Config{}, layer)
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

// Addition returns a component by the tag of its image. It is pulled if the nodes of the version are.
func (s Source) Addition(ctx context.Context, version release.Version, component, imageTag string) (*Addition, error) {
	tag, err := name.NewTag(version.Registry() + "/" + repositories[component] + ":" + imageTag)
	if err != nil {
		return nil, err
	}
	if _, pulled := s.choose(ctx, version); pulled {
		return s.pullAddition(ctx, component, tag)
	}
	pod, err := s.podImage(ctx, tag, "")
	if err != nil {
		return nil, err
	}
	image, err := pod.image(nil)
	return &Addition{pod.component, tag, image}, err
}

func (s Source) pullAddition(ctx context.Context, component string, tag name.Tag) (*Addition, error) {
	image, err := s.pull(ctx, "pulled-"+component, tag)
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	return &Addition{release.Component{Name: component, Version: tag.TagStr(), Source: "pulled", Digest: digest.String(), Image: tag.String()}, tag, image}, err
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
