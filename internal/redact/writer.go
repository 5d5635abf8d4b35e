// Package redact keeps secrets out of what relapse writes. It masks the values that it has learned, from scenarios and
// from clusters, and whatever else has the shape of a key or a token. It imports nothing of relapse.
package redact

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// OlderMask stands for it in the plan of a result without seals.
const OlderMask = "REDACTED"

// Text masks the secrets in a text.
func Text(text string) string {
	var out strings.Builder
	w := NewWriter(&out)
	// A Builder cannot fail.
	_, _ = io.WriteString(w, text)
	_ = w.Flush()
	return out.String()
}

// Writer masks the secrets in a stream, and keeps each line at its number. It holds a line back until that is whole,
// since a secret may arrive split over two writes. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	out     io.Writer
	pending []byte
	shapes  shapes
	objects secretData
	// prompt is for a terminal, where no whole line may wait for the next write.
	prompt bool
	// err is kept for Flush, because a program whose output was lost may itself exit with 0.
	err error
}

// NewWriter returns a Writer for a file.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// NewTerminal returns a Writer for lines that somebody is waiting for.
func NewTerminal(out io.Writer) *Writer { return &Writer{out: out, prompt: true} }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, p...)
	if last := bytes.LastIndexByte(p, '\n'); last >= 0 {
		w.pass(len(w.pending) - len(p) + last + 1)
	} else if len(w.pending) > maxHeld {
		// A line with no end is cut between two words, if it has any.
		w.pass(cmp.Or(bytes.LastIndexByte(w.pending, ' ')+1, len(w.pending)))
	}
	if w.prompt {
		w.write(w.objects.end())
	}
	return len(p), w.err
}

// Flush writes what is kept back, at the end of the stream.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pass(len(w.pending))
	w.write(w.objects.end())
	return w.err
}

func (w *Writer) pass(length int) {
	var clean []byte
	for line := range bytes.Lines(w.pending[:length]) {
		clean = append(clean, w.objects.pass(w.shapes.mask(learned.maskLine(line)))...)
	}
	w.pending = w.pending[length:]
	w.write(clean)
}

func (w *Writer) write(clean []byte) {
	if w.err == nil && len(clean) > 0 {
		_, w.err = w.out.Write(clean)
	}
}
