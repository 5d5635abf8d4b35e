// Package archive reads and writes tar streams.
package archive

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

// Walk visits each entry of a tar stream. It reads the stream to its end, because the failure of whatever
// writes it may show only after the archive's last block.
func Walk(stream io.Reader, visit func(header *tar.Header, content io.Reader) error) error {
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream)
			return err
		}
		if err != nil {
			return err
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
}

// Pipe reads what write gives, and then its error. Closing it makes write's next call fail.
func Pipe(write func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(write(writer)) }()
	return reader
}

// File is one file of an archive: a symbolic link, a copy of a file on the host, or the given text.
type File struct {
	Path, Link, From, Text string
	Executable             bool
}

// Write makes an archive that depends on the files' content alone.
func Write(out io.Writer, files ...File) error {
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
	for _, e := range files {
		if err := parents(path.Dir(e.Path)); err != nil {
			return err
		}
		if err := e.write(archive); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (e File) write(archive *tar.Writer) error {
	header := &tar.Header{Name: e.Path[1:], Mode: 0o644, Size: int64(len(e.Text))}
	var content io.Reader = strings.NewReader(e.Text)
	if e.Executable {
		header.Mode = 0o755
	}
	if e.Link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Link
	}
	if e.From != "" {
		file, err := os.Open(e.From)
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
