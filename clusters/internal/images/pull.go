package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// Published returns the digest of kind's node image for a version, or why it cannot be had.
func (s Source) Published(ctx context.Context, version release.Version) (name.Digest, error) {
	tag, err := name.NewTag(s.Repository + ":" + version.String())
	if err != nil {
		return name.Digest{}, err
	}
	return digestOf(ctx, tag)
}

// digestOf asks the registry what a tag stands for.
func digestOf(ctx context.Context, tag name.Tag) (name.Digest, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	descriptor, err := remote.Head(tag, remoteOptions(ctx)...)
	if err != nil {
		return name.Digest{}, err
	}
	return tag.Digest(descriptor.Digest.String()), nil
}

// choose reports whether a version is to be pulled, and tells the user why if it is not.
// A version that was pulled before stays so while the registry is away.
func (s Source) choose(ctx context.Context, version release.Version) (name.Digest, bool) {
	published, err := s.Published(ctx, version)
	if err == nil {
		return published, true
	}
	if remembered, readErr := os.ReadFile(s.lastPull(version)); readErr == nil {
		if published, err := name.NewDigest(string(remembered)); err == nil {
			return published, true
		}
	}
	s.Cache.Progress.Printf("set-up: using images built here, as %s:%s cannot be pulled: %v", s.Repository, version, err)
	return name.Digest{}, false
}

// lastPull is the file that holds the digest which a version's tag last stood for.
func (s Source) lastPull(version release.Version) string {
	return filepath.Join(s.Cache.Dir, "entries", "pulled-tag-"+cache.Key(s.Repository, version.String()))
}

func (s Source) pullNode(ctx context.Context, version release.Version, published name.Digest) (v1.Image, []release.Component, error) {
	image, err := s.pull(ctx, "pulled-node-"+version.String(), published)
	if err != nil {
		return nil, nil, err
	}
	component := release.Component{Name: "node-base", Version: version.String(), Source: "pulled from " + s.Repository, Digest: published.DigestStr()}
	return image, []release.Component{component}, os.WriteFile(s.lastPull(version), []byte(published.Name()), 0o644)
}

// pull keeps an image in the cache, and asks the registry only the first time.
func (s Source) pull(ctx context.Context, entry string, reference name.Reference) (v1.Image, error) {
	dir, err := s.Cache.Get(ctx, entry, []string{reference.Identifier(), platform.String()}, func(dir string) error {
		image, err := remote.Image(reference, remoteOptions(ctx)...)
		if err != nil {
			return err
		}
		store, err := layout.Write(dir, empty.Index)
		if err != nil {
			return err
		}
		return store.AppendImage(image)
	})
	if err != nil {
		return nil, err
	}
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	if len(manifest.Manifests) != 1 {
		return nil, fmt.Errorf("%s is damaged: delete it", dir)
	}
	return index.Image(manifest.Manifests[0].Digest)
}

// pullRelease takes the binaries from the version's node image, and the images from where its kubeadm looks for them.
// The nodes themselves can reach no registry.
func (s Source) pullRelease(ctx context.Context, version release.Version, published name.Digest) (*Release, error) {
	return s.cachedRelease(ctx, version, []string{published.DigestStr(), platform.String()}, func(r *Release) error {
		node, _, err := s.pullNode(ctx, version, published)
		if err != nil {
			return err
		}
		if err := cmp.Or(extractPrograms(node, r), r.addPrograms("taken from "+s.Repository)); err != nil {
			return err
		}
		tags, err := wantedImages(ctx, r.Program("kubeadm"), version)
		if err != nil {
			return err
		}
		pulled := map[name.Tag]v1.Image{}
		for _, tag := range tags {
			if pulled[tag], err = remote.Image(tag, remoteOptions(ctx)...); err != nil {
				return err
			}
			digest, err := pulled[tag].Digest()
			if err != nil {
				return err
			}
			r.Components = append(r.Components, release.Component{
				Name: path.Base(tag.RepositoryStr()), Version: tag.TagStr(), Source: "pulled", Digest: digest.String(), Image: tag.String(),
			})
		}
		return tarball.MultiWriteToFile(r.Images(), pulled)
	})
}

func extractPrograms(node v1.Image, r *Release) error {
	return walkImage(node, func(name string, content io.Reader) error {
		dir, program := path.Split(name)
		if dir != "/usr/bin/" || !slices.Contains(release.NodePrograms(), program) {
			return nil
		}
		return writeProgram(r.Program(program), content)
	})
}

func writeProgram(name string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
