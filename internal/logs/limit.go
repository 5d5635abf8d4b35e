package logs

import (
	"fmt"
	"io"
	"sync"
)

// MaxOutput is how much a step, or a program whose output is kept in memory, may print.
const MaxOutput = 64 << 20

// ErrTooMuch is the cause with which a program is stopped at that limit.
var ErrTooMuch = fmt.Errorf("it printed more than the limit of %d MiB, so it was stopped", MaxOutput>>20)

// Limit returns a writer that passes on MaxOutput bytes, and calls stop at the first write beyond them. It is safe
// for concurrent use.
func Limit(out io.Writer, stop func(cause error)) io.Writer {
	return &limited{out: out, stop: stop, left: MaxOutput}
}

type limited struct {
	mu   sync.Mutex
	out  io.Writer
	stop func(error)
	left int
}

func (l *limited) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.left -= len(p); l.left < 0 {
		l.stop(ErrTooMuch)
		return 0, ErrTooMuch
	}
	return l.out.Write(p)
}
