// Package images provides node images and the releases that nodes upgrade to. It pulls them where a registry
// answers, and otherwise builds them from upstream binaries. It needs no Docker.
package images

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

// Source makes images and keeps them in a cache.
type Source struct {
	Cache *cache.Cache
	// Repository holds kind's node images, tagged by Kubernetes version.
	Repository string
}

// DefaultRepository is $RELAPSE_NODE_REPOSITORY, or else kind's own.
func DefaultRepository() string {
	if repository := os.Getenv("RELAPSE_NODE_REPOSITORY"); repository != "" {
		return repository
	}
	return "kindest/node"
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
	return &Image{Tag: s.localTag(version.String(), id), Components: components, image: image, contract: nodeContract}, nil
}

func (s Source) base(ctx context.Context, version release.Version) (image v1.Image, components []release.Component, err error) {
	source := "Debian packages"
	if published, ok := s.choose(ctx, version); ok {
		source = "taken from " + s.Repository
		image, components, err = s.pullNode(ctx, version, published)
	} else {
		image, components, err = s.buildNode(ctx, version)
	}
	if err != nil {
		return nil, nil, err
	}
	runtime, err := s.runtimeComponents(ctx, image, source)
	return image, append(components, runtime...), err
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

// Release is all that a node needs in order to upgrade to one version.
type Release struct {
	Version    release.Version
	Components []release.Component
	dir        string
}

// Release returns the binaries and images of one version.
func (s Source) Release(ctx context.Context, version release.Version) (*Release, error) {
	if published, ok := s.choose(ctx, version); ok {
		return s.pullRelease(ctx, version, published)
	}
	return s.buildRelease(ctx, version)
}

// Program is the path of kubeadm, kubelet or kubectl.
func (r *Release) Program(name string) string { return filepath.Join(r.dir, name) }

// Images is the path of the archive of every image that kubeadm asks for.
func (r *Release) Images() string { return filepath.Join(r.dir, "images.tar") }

// EtcdFor is the tag of the etcd that the release's kubeadm gives a cluster of a version.
func (r *Release) EtcdFor(ctx context.Context, cluster release.Version) (string, error) {
	tags, err := wantedImages(ctx, r.Program("kubeadm"), cluster)
	if err != nil {
		return "", err
	}
	for _, tag := range tags {
		if tag.RepositoryStr() == repositories["etcd"] {
			return tag.TagStr(), nil
		}
	}
	return "", fmt.Errorf("kubeadm %s lists no etcd for %s", r.Version, cluster)
}

// cachedRelease fills a cache entry with fill, and reads the release back from it.
func (s Source) cachedRelease(ctx context.Context, version release.Version, inputs []string, fill func(*Release) error) (*Release, error) {
	components, dir, err := cache.Value(ctx, s.Cache, "release-"+version.String(), inputs, func(dir string) ([]release.Component, error) {
		r := &Release{Version: version, dir: dir}
		err := fill(r)
		return r.Components, err
	})
	return &Release{version, components, dir}, err
}

// addPrograms notes those that have been put into the release.
func (r *Release) addPrograms(source string) error {
	for _, program := range release.NodePrograms() {
		digest, err := release.Digest(r.Program(program))
		if err != nil {
			return fmt.Errorf("%s has no %s: %w", r.Version, program, err)
		}
		r.Components = append(r.Components, release.Component{Name: program, Version: r.Version.String(), Source: source, Digest: digest})
	}
	return nil
}

// wantedImages asks a release's own kubeadm which images it will run.
func wantedImages(ctx context.Context, kubeadm string, version release.Version) ([]name.Tag, error) {
	out, err := command.Output(command.New(ctx, kubeadm, "config", "images", "list", "--kubernetes-version="+version.String()))
	if err != nil {
		return nil, err
	}
	var tags []name.Tag
	for _, line := range strings.Fields(string(out)) {
		tag, err := name.NewTag(line)
		if err != nil {
			return nil, fmt.Errorf("kubeadm's list of images: %w", err)
		}
		tags = append(tags, tag)
	}
	return tags, nil
}
