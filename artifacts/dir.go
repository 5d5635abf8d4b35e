// Package artifacts writes the run directory. Everything that it writes passes through redaction.
package artifacts

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
)

// Dir is a directory of evidence.
type Dir string

// Sub is a directory below d.
func (d Dir) Sub(name string) Dir { return Dir(filepath.Join(string(d), name)) }

// Base is the directory's own name.
func (d Dir) Base() string { return filepath.Base(string(d)) }

func (d Dir) open(name string, flag int) (*os.File, error) {
	path := filepath.Join(string(d), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o644)
}

// replace replaces a file at one stroke, so that a killed run leaves the old content or the new. write has to redact.
func (d Dir) replace(name string, write func(io.Writer) error) error {
	return Replace(filepath.Join(string(d), name), anyContent, write)
}

// Write replaces a file with a text.
func (d Dir) Write(name string, text []byte) error {
	return d.replace(name, func(out io.Writer) error { return redactLines(out, bytes.NewReader(text)) })
}

func redactLines(out io.Writer, text io.Reader) error {
	lines := redact.NewWriter(out)
	_, err := io.Copy(lines, text)
	return errors.Join(err, lines.Flush())
}

// WriteJSON replaces a file with a value.
func (d Dir) WriteJSON(name string, value any) error {
	return d.replace(name, func(out io.Writer) error { return EncodeJSON(out, value) })
}

// EncodeJSON writes a value as the files of a run have it, without its secrets.
func EncodeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(redact.Fields(value))
}

// WriteScenario saves a plan's file, and returns the digest of that.
func (d Dir) WriteScenario(plan scenario.Plan) (string, error) {
	text, err := plan.Redacted()
	if err != nil {
		return "", err
	}
	return Digest(text), ReplaceWith(filepath.Join(string(d), ScenarioFile), anyContent, text)
}

// Timeline is an arm's list of events. It is safe for concurrent use.
type Timeline struct {
	mu  sync.Mutex
	dir Dir
}

// Timeline returns the directory's timeline.
func (d Dir) Timeline() *Timeline { return &Timeline{dir: d} }

// Add appends an event. It is in the file by the time that Add returns.
func (t *Timeline) Add(event evidence.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	file, err := t.dir.open(evidence.TimelineFile, os.O_APPEND)
	if err != nil {
		return err
	}
	return errors.Join(encodeLine(file, event), file.Close())
}

func encodeLine(out io.Writer, value any) error {
	return json.NewEncoder(out).Encode(redact.Fields(value))
}
