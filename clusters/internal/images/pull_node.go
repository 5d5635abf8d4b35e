package images

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

// cgroupNamespaceMinor is the first release line all of whose tags kind 0.20 or later has built. An older entrypoint
// does not boot in a cgroup namespace on cgroup v1.
const cgroupNamespaceMinor = 28

// nodeReference names the published node image of a version.
func (s Source) nodeReference(version release.Version) (string, error) {
	// The user's kubeadm may ask for other images than the published one of its version.
	if release.Whole(s.Own, version) != nil {
		return "", fmt.Errorf("%w, as it is of your own build", errUnavailable)
	}
	if s.repository == "" && !version.AtLeast(cgroupNamespaceMinor) {
		return "", fmt.Errorf("kindest/node:%s: %w: kind's images before 1.%d do not boot on every host", version, errUnavailable, cgroupNamespaceMinor)
	}
	return cmp.Or(s.repository, "kindest/node") + ":" + strings.ReplaceAll(version.String(), "+", "_"), nil
}

func (s Source) publishedNode(ctx context.Context, version release.Version) (pulled, error) {
	reference, err := s.nodeReference(version)
	if err != nil {
		return pulled{}, err
	}
	return s.pull(ctx, reference)
}

func (s Source) pullNode(ctx context.Context, version release.Version) (v1.Image, []release.Component, error) {
	node, err := s.publishedNode(ctx, version)
	if err != nil {
		return nil, nil, err
	}
	components, err := s.runtimeComponents(ctx, node.image, "taken from "+node.repository)
	if err != nil {
		return nil, nil, err
	}
	image, err := s.moveImagesAside(ctx, node)
	return image, append([]release.Component{{Name: "node-base", Version: version.String(), Source: "pulled from " + node.repository, Digest: node.digest}}, components...), err
}

// moveImagesAside takes a published node's images out of /var. Docker copies all of that into a volume for each node,
// and a restored one has no use for them.
func (s Source) moveImagesAside(ctx context.Context, node pulled) (v1.Image, error) {
	const file = "layer.tar"
	dir, err := s.Cache.Get(ctx, "node-images", []string{node.digest, platform.String()}, func(dir string) error {
		out, err := os.Create(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		return errors.Join(writeMoved(out, node.image), out.Close())
	})
	if err != nil {
		return nil, err
	}
	layer, err := layerFromArchive(filepath.Join(dir, file))
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(node.image, layer)
}

func writeMoved(out io.Writer, image v1.Image) error {
	const from, to = "/var/lib/containerd", "kind/relapse/containerd"
	flat, layer := mutate.Extract(image), tar.NewWriter(out)
	defer func() { _ = flat.Close() }()
	err := archive.Walk(flat, func(header *tar.Header, content io.Reader) error {
		rest, below := strings.CutPrefix(path.Join("/", header.Name)+"/", from+"/")
		if !below {
			return nil
		}
		header.Name = path.Join(to, rest)
		if header.Typeflag == tar.TypeLink {
			header.Linkname = strings.Replace(path.Join("/", header.Linkname), from, to, 1)
		}
		if err := layer.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(layer, content)
		return err
	})
	return errors.Join(err, layer.WriteHeader(&tar.Header{Name: "var/lib/.wh.containerd", Mode: 0o600}), layer.Close())
}
