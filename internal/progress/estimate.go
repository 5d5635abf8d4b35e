package progress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	estimateInterval = 15 * time.Second
	// trust is how much work it takes until the pace that is seen counts as much as the usual one.
	trust = 3 * time.Minute
)

// estimate follows a job whose parts run side by side.
type estimate struct {
	mu      sync.Mutex
	start   time.Time
	running []string
	parts   int
	// expected and done are in the time that the work usually takes. spent is what the done work took here.
	expected, done, spent time.Duration
}

type estimateKey struct{}

// Estimate runs a job, and says now and then how far its Parts are and how long the rest will take. rest is the usual
// time of the work that nothing will Expect.
func (p *Printer) Estimate(ctx context.Context, name string, rest time.Duration, work func(context.Context) error) error {
	e := &estimate{start: time.Now(), expected: rest}
	return whileTicking(estimateInterval, func() {
		if line := e.line(time.Now()); line != "" {
			p.Printf("%s: %s", name, line)
		}
	}, func() error { return work(context.WithValue(ctx, estimateKey{}, e)) })
}

// Expect adds work that usually takes so long to the estimate in ctx, if there is one.
func Expect(ctx context.Context, usual time.Duration) (done func()) {
	e, is := ctx.Value(estimateKey{}).(*estimate)
	if !is {
		return func() {}
	}
	e.change(func() { e.expected += usual })
	return func() { e.change(func() { e.done, e.spent = e.done+usual, time.Since(e.start) }) }
}

// Part is Do for a part of a job. Within an Estimate, that speaks for all the parts which are still running.
func (p *Printer) Part(ctx context.Context, job, name string, work func() error) error {
	e, is := ctx.Value(estimateKey{}).(*estimate)
	if !is {
		return p.Do(job+": "+name, work)
	}
	e.change(func() { e.parts, e.running = e.parts+1, append(e.running, name) })
	defer e.change(func() {
		i := slices.Index(e.running, name)
		e.running = slices.Delete(e.running, i, i+1)
	})
	return p.step(job+": "+name, work)
}

func (e *estimate) change(apply func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	apply()
}

func (e *estimate) line(now time.Time) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.running) == 0 {
		return ""
	}
	pace := float64(e.spent+trust) / float64(e.done+trust)
	left := time.Duration(pace*float64(e.expected-e.done)) - (now.Sub(e.start) - e.spent)
	outlook := "it takes longer than usual"
	if left > 0 {
		outlook = fmt.Sprintf("about %s left", (left + estimateInterval).Truncate(estimateInterval))
	}
	return fmt.Sprintf("%d of %d parts done, %s; working on %s", e.parts-len(e.running), e.parts, outlook, strings.Join(e.running, ", "))
}
