// Package images provides node images and the releases that nodes upgrade to. It pulls each image that a registry
// has, and builds the others from upstream's binaries or source. It needs no Docker.
package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

// Source makes images and keeps them in a cache.
type Source struct {
	Cache *cache.Cache
	// Own are the user's builds. A release of which they are all the programs needs no other source of those.
	Own []release.Binary

	// repository, if it is set, has the node images. mirror has all others, each under its own registry's name.
	repository, mirror string
	// downloads is the site of the official binaries.
	downloads string
	// unreachable has the error of each host that has not answered, so that it is waited for only once.
	// answered has the others that were asked.
	unreachable, answered *sync.Map
}

// NewSource reads the variables that name mirrors.
func NewSource(store *cache.Cache, own []release.Binary) Source {
	return Source{
		Cache: store, Own: own, unreachable: &sync.Map{}, answered: &sync.Map{},
		repository: os.Getenv("RELAPSE_NODE_REPOSITORY"), mirror: strings.TrimSuffix(os.Getenv("RELAPSE_REGISTRY_MIRROR"), "/"),
		downloads: strings.TrimSuffix(cmp.Or(os.Getenv("RELAPSE_DOWNLOAD_MIRROR"), "https://dl.k8s.io"), "/"),
	}
}

// LocalRepository is the name of relapse's images in an engine.
const LocalRepository = "relapse/node"

// localTag ends with the owner. Two caches' equal images are one to the engine, which keeps it until both tags are gone.
func (s Source) localTag(what string, id v1.Hash) string {
	return fmt.Sprintf("%s:%s-%.12s-%s", LocalRepository, what, id.Hex, s.Cache.Owner())
}

// OwnTags is a pattern for the tags of one cache.
func OwnTags(store *cache.Cache) string { return LocalRepository + ":*-" + store.Owner() }

// Image is a hardened node image, or the balancer's.
type Image struct {
	// Tag changes whenever the content does.
	Tag        string
	Components []release.Component
	image      v1.Image
	// contract is what must be in it.
	contract []string
}

// Node returns the image that clusters of this version boot from.
func (s Source) Node(ctx context.Context, version release.Version) (*Image, error) {
	base, components, err := s.base(ctx, version)
	if err != nil {
		return nil, err
	}
	image, err := harden(base)
	if err != nil {
		return nil, err
	}
	id, err := image.ConfigName()
	if err != nil {
		return nil, err
	}
	components = append(components, release.Component{Name: "node", Version: version.String(), Source: "hardened by relapse", Digest: id.String()})
	return &Image{Tag: s.localTag(version.Name(), id), Components: components, image: image, contract: nodeContract}, nil
}

func (s Source) base(ctx context.Context, version release.Version) (v1.Image, []release.Component, error) {
	image, components, err := s.pullNode(ctx, version)
	if errors.Is(err, errUnavailable) {
		s.Cache.Progress.Printf("set-up: using relapse's own node image of %s, since the published one cannot be had (%v)", version, err)
		return s.buildNode(ctx, version)
	}
	return image, components, err
}

// WriteArchive checks that the image has what it needs, then writes it in the form that docker load reads.
func (n *Image) WriteArchive(out io.Writer) error {
	if err := checkContract(n.image, n.contract); err != nil {
		return err
	}
	tag, err := name.NewTag(n.Tag)
	if err != nil {
		return err
	}
	return tarball.Write(tag, n.image, out)
}
