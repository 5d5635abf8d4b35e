package runner

import (
	"bytes"
	"sync"

	"github.com/relapse/relapse/internal/evidence"
)

// printTimes notes when a step's lines come, as its log may hold only what its programs print.
type printTimes struct {
	// elapsed is the seconds since the step began.
	elapsed func() float64

	mu    sync.Mutex
	lines int
	noted []evidence.Printed
}

// Write notes a time at most every 0.1 s, or every hundredth of the time so far, so an hour takes some 700.
func (t *printTimes) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, last := t.elapsed(), len(t.noted)-1
	if last < 0 || t.noted[last].Line <= t.lines && now-t.noted[last].Seconds >= max(0.1, now/100) {
		t.noted = append(t.noted, evidence.Printed{Line: t.lines + 1, Seconds: now})
	}
	t.lines += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

func (t *printTimes) all() []evidence.Printed {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.noted
}
