package artifacts

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/verdict"
)

// Evidence is the directory of an arm, through which all that comes from its cluster is saved.
type Evidence struct {
	Dir
	// Matcher, unless it is nil, sees each file before redaction does.
	Matcher *verdict.Matcher
}

// Create opens a file whose lines reach the disk as they are written, unless it has to be read whole to be redacted.
func (e Evidence) Create(name string) (io.WriteCloser, error) {
	file, err := e.open(name, os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	parts := []io.WriteCloser{redactorOf(name, file)}
	if e.Matcher != nil {
		parts = append(parts, e.Matcher.Search(name)...)
	}
	return &closing{parts: parts, file: file}, nil
}

// Stream fills a file with what write gives it.
func (e Evidence) Stream(name string, write func(io.Writer) error) error {
	file, err := e.Create(name)
	if err != nil {
		return err
	}
	err = write(file)
	return errors.Join(err, file.Close())
}

// CopyLog fills a file with what content has. It unpacks a log that the kubelet has compressed, which redaction could
// not read, and keeps what there is of one that was still being written.
func (e Evidence) CopyLog(name string, content io.Reader) error {
	plain, compressed := strings.CutSuffix(name, ".gz")
	return e.Stream(plain, func(out io.Writer) (err error) {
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

// redactorOf chooses by what an arm's file of this name holds. Closing it leaves out open.
func redactorOf(name string, out io.Writer) io.WriteCloser {
	dir := path.Dir(name)
	switch {
	// It has only names and numbers, which a verdict reads.
	case path.Base(name) == evidence.DroppedFile && path.Base(dir) == "pods":
		return &whole{lines: redact.NewWriter(out), out: out, redact: slices.Clone[[]byte]}
	case dir == "resources" && path.Ext(name) == ".yaml":
		return &whole{lines: redact.NewWriter(out), out: out, redact: redact.Objects}
	// These have to keep their lines, so their secrets are found by their structure and masked by value.
	case strings.HasPrefix(path.Base(dir), "manifests"), strings.HasPrefix(name, "files/"):
		return &whole{lines: redact.NewWriter(out), out: out, redact: func(text []byte) []byte {
			redact.Learn(redact.InText(string(text))...)
			return []byte(redact.Text(string(text)))
		}}
	}
	return &whole{lines: redact.NewWriter(out)}
}

// maxWhole bounds a file that is read for its structure, which takes some thirty times its size.
const maxWhole = 8 << 20

// whole keeps a file until it is closed, and then redacts it. With no such function, or past maxWhole, it goes by lines.
type whole struct {
	lines  *redact.Writer
	out    io.Writer
	redact func([]byte) []byte
	kept   bytes.Buffer
}

func (w *whole) Write(p []byte) (int, error) {
	if w.redact != nil && w.kept.Len()+len(p) <= maxWhole {
		return w.kept.Write(p)
	}
	w.redact = nil
	_, _ = w.kept.WriteTo(w.lines) // The next write gives the same error.
	return w.lines.Write(p)
}

func (w *whole) Close() error {
	if w.redact == nil || w.kept.Len() == 0 {
		return w.lines.Flush()
	}
	_, err := w.out.Write(w.redact(w.kept.Bytes()))
	return err
}

// closing writes to each of some writers, and closes them before their file.
type closing struct {
	// mu is for a program's two streams.
	mu    sync.Mutex
	parts []io.WriteCloser
	file  *os.File
}

func (c *closing) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, part := range c.parts {
		if _, err := part.Write(p); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *closing) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, part := range c.parts {
		err = errors.Join(err, part.Close())
	}
	return errors.Join(err, c.file.Close())
}
