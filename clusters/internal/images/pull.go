package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// errUnavailable marks the only two reasons to turn to another source: this one lacks the thing, or cannot be reached.
// After a passing failure, such as a rate limit, two runs would otherwise test different software.
var errUnavailable = errors.New("it cannot be fetched")

// ask finds out whether a host has something.
func (s Source) ask(ctx context.Context, host string, request func(context.Context) error) error {
	if err, known := s.unreachable.Load(host); known {
		return err.(error)
	}
	// Downloads may fill the link, and then a host that has answered before is slow, not gone.
	_, answered := s.answered.Load(host)
	limit := 10 * time.Second
	if answered {
		limit = 2 * time.Minute
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := request(bounded)
	if err == nil {
		s.answered.Store(host, true)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	status := 0
	if answer, is := errors.AsType[*transport.Error](err); is {
		status = answer.StatusCode
	} else if answer, is := errors.AsType[*refusal](err); is {
		status = answer.status
	}
	switch unavailable := fmt.Errorf("%w: %w", errUnavailable, err); {
	// A public registry forbids nothing, so that is the answer of a firewall.
	case status == http.StatusNotFound, status == http.StatusForbidden:
		return unavailable
	case status == 0 && !answered && outOfReach(err):
		// The error names what was asked for, which is something else the next time.
		s.unreachable.Store(host, fmt.Errorf("%w: %s is out of reach", errUnavailable, host))
		return unavailable
	}
	return fmt.Errorf("%s does not say whether it has this, so try again, log in, or name a mirror: %w", host, err)
}

// outOfReach is false of a connection that was made and then failed.
func outOfReach(err error) bool {
	if failure, is := errors.AsType[*net.OpError](err); is && (failure.Op == "dial" || failure.Op == "proxyconnect") {
		return true
	}
	// Of a proxy that refuses a host, only the text of its status is left.
	return errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), `": `+http.StatusText(http.StatusForbidden))
}

// locate gives the tag under which an image is to be asked for.
func (s Source) locate(reference string) (name.Tag, error) {
	tag, err := name.NewTag(reference)
	if err != nil || s.mirror == "" || s.repository != "" && strings.HasPrefix(reference, s.repository+":") {
		return tag, err
	}
	registry := strings.Replace(tag.RegistryStr(), name.DefaultRegistry, "docker.io", 1)
	tag, err = name.NewTag(s.mirror + "/" + registry + "/" + tag.RepositoryStr() + ":" + tag.TagStr())
	// The parser takes https: for a host, and a name without a dot for a user of Docker Hub.
	if host, _, _ := strings.Cut(s.mirror, "/"); err != nil || tag.RegistryStr() != host || strings.HasSuffix(host, ":") {
		return tag, errors.New("RELAPSE_REGISTRY_MIRROR is no registry such as mirror.example:5000 or mirror.example/cache, without https://")
	}
	return tag, nil
}

// resolve says what a tag stands for. An image that was pulled before stays so whatever the registry now answers.
func (s Source) resolve(ctx context.Context, reference string) (tag name.Tag, digest string, err error) {
	if tag, err = s.locate(reference); err != nil {
		return tag, "", err
	}
	remembered, _ := os.ReadFile(s.lastPull(tag))
	kept := s.Cache.Has(pulledEntry(tag, string(remembered)))
	// Kubernetes' registry never moves a tag.
	if kept && strings.HasPrefix(reference, release.Registry+"/") {
		return tag, string(remembered), nil
	}
	err = s.ask(ctx, tag.RegistryStr(), func(ctx context.Context) error {
		descriptor, err := remote.Head(tag, remoteOptions(ctx)...)
		if err == nil {
			digest = descriptor.Digest.String()
		}
		return err
	})
	if err != nil && kept {
		return tag, string(remembered), ctx.Err()
	} else if err != nil {
		return tag, "", fmt.Errorf("%s: %w", tag, err)
	}
	return tag, digest, nil
}

// lastPull is the file that holds the digest which a tag last stood for.
func (s Source) lastPull(tag name.Tag) string {
	return filepath.Join(s.Cache.Dir, "entries", "pulled-tag-"+cache.Key(tag.Name()))
}

func pulledEntry(tag name.Tag, digest string) (entry string, inputs []string) {
	return "pulled-" + path.Base(tag.RepositoryStr()) + "-" + tag.TagStr(), []string{digest, platform.String()}
}

// pulled is an image in the cache.
type pulled struct {
	image              v1.Image
	repository, digest string
}

func (s Source) pull(ctx context.Context, reference string) (p pulled, err error) {
	tag, digest, err := s.resolve(ctx, reference)
	if err != nil {
		return p, err
	}
	entry, inputs := pulledEntry(tag, digest)
	dir, err := s.Cache.Get(ctx, entry, inputs, func(dir string) error {
		image, err := remote.Image(tag.Digest(digest), remoteOptions(ctx)...)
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
		return p, err
	}
	p.repository, p.digest = strings.TrimSuffix(tag.String(), ":"+tag.TagStr()), digest
	p.image, err = onlyImage(dir)
	return p, cmp.Or(err, s.remember(tag, digest))
}

// remember replaces the file whole, as other pulls of the tag read it meanwhile.
func (s Source) remember(tag name.Tag, digest string) error {
	file, err := os.CreateTemp(filepath.Split(s.lastPull(tag)))
	if err != nil {
		return err
	}
	_, err = file.WriteString(digest)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), s.lastPull(tag))
}

func onlyImage(dir string) (v1.Image, error) {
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
