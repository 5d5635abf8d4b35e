// Package progress prints one line when a step starts, one when it ends, and one now and then while it runs.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/redact"
)

const heartbeat = 30 * time.Second

// Printer writes progress lines, each stamped with the time since it was made. It is safe for concurrent use.
type Printer struct {
	mu    sync.Mutex
	out   io.Writer
	start time.Time
}

// New starts the clock.
func New(out io.Writer) *Printer { return &Printer{out: out, start: time.Now()} }

// Printf writes one line, without its secrets.
func (p *Printer) Printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	seconds := int(time.Since(p.start).Seconds())
	// A closed terminal is no reason to abandon a cluster.
	_, _ = fmt.Fprintf(p.out, "[%02d:%02d] %s\n", seconds/60, seconds%60, redact.Text(fmt.Sprintf(format, args...)))
}

// Do runs work as a named step and returns its error.
func (p *Printer) Do(name string, work func() error) error {
	start := time.Now()
	took := func() time.Duration { return time.Since(start).Round(time.Second) }
	p.Printf("%s ...", name)

	done := make(chan error)
	go func() { done <- work() }()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.Printf("%s: still running (%s)", name, took())
		case err := <-done:
			if err != nil {
				line, _, _ := strings.Cut(redact.Text(err.Error()), "\n")
				p.Printf("%s: failed (%s): %.200s", name, took(), line)
				return err
			}
			p.Printf("%s: done (%s)", name, took())
			return nil
		}
	}
}
