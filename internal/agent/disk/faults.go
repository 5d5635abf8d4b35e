package disk

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The kernel interrupts a request only once, however many signals follow, so a
// later SIGKILL can only be found by polling.
const killPoll = 50 * time.Millisecond

// faults is the set of rules in force.
type faults struct {
	mu      sync.Mutex
	rules   []Rule
	ended   bool
	changed chan struct{}
}

// caller is the thread that waits for a sync.
type caller struct {
	interrupted <-chan struct{}
	killed      func() bool
}

func newFaults() *faults {
	return &faults{changed: make(chan struct{})}
}

func (f *faults) set(rule Rule, inForce bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = slices.DeleteFunc(f.rules, func(other Rule) bool { return other == rule })
	if inForce && !f.ended {
		f.rules = append(f.rules, rule)
	}
	f.announce()
}

// end lifts every rule for good.
func (f *faults) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules, f.ended = nil, true
	f.announce()
}

func (f *faults) announce() {
	close(f.changed)
	f.changed = make(chan struct{})
}

// on returns the fault on file, and a channel that closes when rules change.
func (f *faults) on(file string) (Rule, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return combine(f.rules, file), f.changed
}

// sync calls flush, then holds the caller for as long as the rules on file say.
func (f *faults) sync(who caller, file func() string, flush func() syscall.Errno) syscall.Errno {
	start := time.Now()
	errno := flush()
	var poll <-chan time.Time
	for {
		fault, changed := f.on(file())
		var elapsed <-chan time.Time
		switch left := fault.Delay - time.Since(start); {
		case fault.Stall:
		case left > 0:
			elapsed = time.After(left)
		case fault.Fail:
			return syscall.EIO
		default:
			return errno
		}
		select {
		case <-changed:
			continue
		case <-elapsed:
			continue
		case <-who.interrupted:
			who.interrupted = nil
		case <-poll:
		}
		// A real disk ignores signals, and the Go runtime sends itself many. But
		// a killed thread cannot exit until it has its answer.
		if who.killed() {
			return syscall.EINTR
		}
		poll = time.After(killPoll)
	}
}

// killed reports whether thread is dying. Whatever ends a process, be it a
// fatal signal or another thread's exit, makes SIGKILL pending on each thread.
func killed(thread uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return false
	}
	for line := range strings.Lines(string(status)) {
		if mask, ok := strings.CutPrefix(line, "SigPnd:"); ok {
			pending, err := strconv.ParseUint(strings.TrimSpace(mask), 16, 64)
			return err == nil && pending&(1<<(syscall.SIGKILL-1)) != 0
		}
	}
	return false
}
