package images

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// entry is one file of a layer: a symbolic link, a copy of a file on the host, or the given text.
type entry struct {
	path, link, from, text string
	executable             bool
}

// writeLayer writes entries as a tar archive that depends on their content alone.
func writeLayer(out io.Writer, entries []entry) error {
	archive := tar.NewWriter(out)
	seen := map[string]bool{"/": true}
	var parents func(dir string) error
	parents = func(dir string) error {
		if seen[dir] {
			return nil
		}
		seen[dir] = true
		if err := parents(path.Dir(dir)); err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: 0o755})
	}
	for _, e := range entries {
		if err := parents(path.Dir(e.path)); err != nil {
			return err
		}
		if err := e.write(archive); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (e entry) write(archive *tar.Writer) error {
	header := &tar.Header{Name: e.path[1:], Mode: 0o644, Size: int64(len(e.text))}
	var content io.Reader = strings.NewReader(e.text)
	if e.executable {
		header.Mode = 0o755
	}
	if e.link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.link
	}
	if e.from != "" {
		file, err := os.Open(e.from)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		header.Size, content = info.Size(), file
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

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

func layerOf(entries ...entry) (v1.Layer, error) {
	return newLayer(func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(writeLayer(writer, entries)) }()
		return reader, nil
	})
}

func newImage(config v1.Config, layers ...v1.Layer) (v1.Image, error) {
	config.Env = append(config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layers...)
}
