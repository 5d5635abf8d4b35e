// Package artifacts writes the run directory. Everything that it writes passes through redaction.
package artifacts

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Dir is a directory of evidence.
type Dir string

// Sub is a directory below d.
func (d Dir) Sub(name string) Dir { return Dir(filepath.Join(string(d), name)) }

// Create opens a file whose lines reach the disk as they are written.
func (d Dir) Create(name string) (io.WriteCloser, error) { return d.open(name, os.O_TRUNC) }

func (d Dir) open(name string, flag int) (io.WriteCloser, error) {
	path := filepath.Join(string(d), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o644)
	if err != nil {
		return nil, err
	}
	return &redactor{out: file}, nil
}

// Stream fills a file with what write gives it.
func (d Dir) Stream(name string, write func(io.Writer) error) error {
	file, err := d.Create(name)
	if err != nil {
		return err
	}
	err = write(file)
	return errors.Join(err, file.Close())
}

// CopyLog fills a file with what content has. It unpacks a log that the kubelet has compressed, which redaction could
// not read, and keeps what there is of one that was still being written.
func (d Dir) CopyLog(name string, content io.Reader) error {
	plain, compressed := strings.CutSuffix(name, ".gz")
	return d.Stream(plain, func(out io.Writer) (err error) {
		if compressed {
			content, err = gzip.NewReader(content)
		}
		if err == nil {
			_, err = io.Copy(out, content)
		}
		if err == nil || compressed && errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		return fmt.Errorf("%s: %w", name, err)
	})
}

// Write replaces a file at one stroke, so that a killed run leaves the old content or the new.
func (d Dir) Write(name string, data []byte) error {
	path := filepath.Join(string(d), name)
	err := d.Stream(name+".tmp", func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
	if err != nil {
		_ = os.Remove(path + ".tmp") // It may never have been made.
		return err
	}
	return os.Rename(path+".tmp", path)
}

// WriteJSON does the same for a value.
func (d Dir) WriteJSON(name string, value any) error {
	var data bytes.Buffer
	if err := EncodeJSON(&data, value); err != nil {
		return err
	}
	return d.Write(name, data.Bytes())
}

// EncodeJSON writes a value as the files of a run have it.
func EncodeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Base is the directory's own name.
func (d Dir) Base() string { return filepath.Base(string(d)) }
