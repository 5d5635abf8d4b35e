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
	return p.step(name, func() error {
		return whileTicking(heartbeat, func() { p.Printf("%s: still running (%s)", name, since(start)) }, work)
	})
}

func (p *Printer) step(name string, work func() error) error {
	start := time.Now()
	p.Printf("%s ...", name)
	if err := work(); err != nil {
		line, _, _ := strings.Cut(redact.Text(err.Error()), "\n")
		p.Printf("%s: failed (%s): %.200s", name, since(start), line)
		return err
	}
	p.Printf("%s: done (%s)", name, since(start))
	return nil
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Second) }

func whileTicking(interval time.Duration, tick func(), work func() error) error {
	done := make(chan error)
	go func() { done <- work() }()
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			tick()
		case err := <-done:
			return err
		}
	}
}
