package runner

import (
	"sync"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
)

// printTimes notes when a step's lines come, as its log may hold only what its programs print.
type printTimes struct {
	// elapsed is the seconds since the step began.
	elapsed func() float64

	mu    sync.Mutex
	lines logs.Counter
	noted []evidence.Printed
}

// Write notes a time at most every 0.1 s, or every hundredth of the time so far, so an hour takes some 700.
func (t *printTimes) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, last, ended := t.elapsed(), len(t.noted)-1, t.lines.Lines()
	if last < 0 || t.noted[last].Line <= ended && now-t.noted[last].Seconds >= max(0.1, now/100) {
		t.noted = append(t.noted, evidence.Printed{Line: ended + 1, Seconds: now})
	}
	return t.lines.Write(p)
}

func (t *printTimes) all() []evidence.Printed {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.noted
}
