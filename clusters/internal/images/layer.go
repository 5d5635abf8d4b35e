package images

import (
	"errors"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/relapse/relapse/internal/archive"
)

// rawLayer is an uncompressed layer. These never cross a network, so compressing would only cost time.
type rawLayer struct {
	open   func() (io.ReadCloser, error)
	digest v1.Hash
	size   int64
}

func (l rawLayer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l rawLayer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l rawLayer) Compressed() (io.ReadCloser, error)   { return l.open() }
func (l rawLayer) Uncompressed() (io.ReadCloser, error) { return l.open() }
func (l rawLayer) Size() (int64, error)                 { return l.size, nil }
func (l rawLayer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }

func newLayer(open func() (io.ReadCloser, error)) (v1.Layer, error) {
	reader, err := open()
	if err != nil {
		return nil, err
	}
	digest, size, err := v1.SHA256(reader)
	return rawLayer{open, digest, size}, errors.Join(err, reader.Close())
}

func layerFromArchive(path string) (v1.Layer, error) {
	return newLayer(func() (io.ReadCloser, error) { return os.Open(path) })
}

func layerOf(files ...archive.File) (v1.Layer, error) {
	return newLayer(func() (io.ReadCloser, error) {
		return archive.Pipe(func(out io.Writer) error { return archive.Write(out, files...) }), nil
	})
}

func emptyImage() v1.Image {
	// It fails only for an image whose manifest cannot be read.
	image, _ := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"}})
	return image
}

// withFiles adds a layer to an image, and replaces its configuration.
func withFiles(image v1.Image, config v1.Config, files ...archive.File) (v1.Image, error) {
	layer, err := layerOf(files...)
	if err != nil {
		return nil, err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return nil, err
	}
	config.Env = append(config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	return mutate.Config(image, config)
}
