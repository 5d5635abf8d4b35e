package images

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

// Release is all that a node needs in order to upgrade to one version.
type Release struct {
	Version    release.Version
	Components []release.Component
	dir        string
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

// releaseRecipe is part of a release's cache key. Raise it when the same inputs come to give another release.
const releaseRecipe = "2"

// Release returns the binaries of one version, and the images that its kubeadm asks for. Nodes can reach no registry.
func (s Source) Release(ctx context.Context, version release.Version) (*Release, error) {
	programs, err := s.nodePrograms(ctx, version)
	if err != nil {
		return nil, err
	}
	tags, err := wantedImages(ctx, programs.path("kubeadm"), version)
	if err != nil {
		return nil, err
	}
	pods, err := together.Map(ctx, tags, func(ctx context.Context, tag name.Tag) (podImage, error) { return s.podImage(ctx, tag, version) })
	if err != nil {
		return nil, err
	}
	inputs := []string{releaseRecipe, programs.dir}
	for _, pod := range pods {
		inputs = append(inputs, pod.component.Image, pod.component.Digest, pod.root)
	}
	r := &Release{Version: version}
	r.Components, r.dir, err = cache.Value(ctx, s.Cache, "release-"+version.String(), inputs, func(dir string) ([]release.Component, error) {
		return (&Release{Version: version, dir: dir}).fill(programs, pods)
	})
	return r, err
}

func (r *Release) fill(from programs, pods []podImage) (components []release.Component, err error) {
	for _, program := range release.NodePrograms() {
		digest, err := release.Digest(from.path(program))
		if err := cmp.Or(err, os.Link(from.path(program), r.Program(program))); err != nil {
			return nil, fmt.Errorf("%s has no %s: %w", r.Version, program, err)
		}
		components = append(components, release.Component{Name: program, Version: r.Version.String(), Source: from.source, Digest: digest})
	}
	all := map[name.Tag]v1.Image{}
	for _, pod := range pods {
		if all[pod.tag], err = pod.image(); err != nil {
			return nil, err
		}
		components = append(components, pod.component)
	}
	return components, tarball.MultiWriteToFile(r.Images(), all)
}
