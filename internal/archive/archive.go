// Package archive reads tar streams.
package archive

import (
	"archive/tar"
	"errors"
	"io"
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
