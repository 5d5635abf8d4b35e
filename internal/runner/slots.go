package runner

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/scenario"
)

// FitHost runs as many arms side by side as the host's measured load, its memory and its inotify limit allow.
const FitHost = -1

// nodeMiB is what a control plane takes, with room for the page cache.
const nodeMiB = 2048

// margin is how much room an arm leaves on the host.
type margin struct {
	// running is the cores that each of its nodes counts for once it is up, however idle it looks.
	running float64
	// overdraft is by how many cores the measured load may exceed what leaves one for each of its nodes.
	overdraft float64
	// window is how long that load is measured.
	window time.Duration
}

var (
	// An upgrade comes in bursts. At a quarter, five upgrades on two cores came close to the limit of starvation.
	safeMargin = margin{running: 0.5, window: 3 * time.Second}
	// A trial that goes wrong waits for minutes at a tenth of a core, and one that starves is run again. So trials go by
	// the load, over a window that is too long to fit into a lull.
	trialMargin = margin{running: 0.125, overdraft: 0.4, window: 12 * time.Second}
)

// slots lets arms in, in the order in which they ask.
type slots struct {
	// arms is how many the user has asked for, or FitHost. The other limits hold only for FitHost.
	arms, cores, nodes int
	// busyCores measures the host's load over the next window.
	busyCores func(ctx context.Context, window time.Duration) float64

	queue   *semaphore.Weighted
	changed chan struct{}
	mu      sync.Mutex
	taken   []*slot
}

// slot is one cluster's share of the host.
type slot struct {
	of    *slots
	nodes int
	// cores is what each node counts for. It is 1 until the cluster has started, and for good if that staysHeavy.
	cores      float64
	staysHeavy bool
	margin     margin
}

func newSlots(arms, cores, nodes int, busyCores func(context.Context, time.Duration) float64) *slots {
	return &slots{arms: arms, cores: cores, nodes: nodes, busyCores: busyCores, queue: semaphore.NewWeighted(1), changed: make(chan struct{}, 1)}
}

func (r *Runner) capacity() *slots {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots == nil {
		arms := r.Parallel
		// What --hold keeps is the first cluster that fails, and no later one is made.
		if r.Hold || arms == 0 {
			arms = 1
		}
		// Unlike NumCPU, GOMAXPROCS heeds a container's quota. A slow host's cores count for what they get done.
		cores, nodes := runtime.GOMAXPROCS(0)/max(r.Slowdown, 1), min(int(host.Describe().MemoryMiB/nodeMiB), host.InotifyNodes())
		r.slots = newSlots(arms, cores, nodes, host.BusyCores)
	}
	return r.slots
}

func (e *experiment) takeSlot(ctx context.Context) *slot {
	return e.capacity().take(ctx, e.plan.Cluster, scenario.Either(e.trial, trialMargin, safeMargin))
}

// shared reports whether two arms can ever run at once.
func (s *slots) shared() bool { return s.arms > 1 || s.arms == FitHost && min(s.cores, s.nodes) > 1 }

// take waits until there is room for a cluster. One that is too large for the host has it to itself.
// It returns at once if ctx ends.
func (s *slots) take(ctx context.Context, layout scenario.Cluster, m margin) *slot {
	// A cluster that gets nodes later starts those at a moment that nobody can foresee.
	wanted := &slot{of: s, nodes: layout.Size(), cores: 1, margin: m, staysHeavy: layout.Managed() || layout.Spares > 0 || layout.Size() > s.cores}
	if s.queue.Acquire(ctx, 1) != nil {
		return wanted
	}
	defer s.queue.Release(1)
	for ctx.Err() == nil {
		switch spare, certain := s.spareCores(wanted); {
		case certain, spare > 0 && s.busyCores(ctx, m.window) <= spare+m.overdraft:
			s.mu.Lock()
			defer s.mu.Unlock()
			s.taken = append(s.taken, wanted)
			return wanted
		case spare <= 0:
			select {
			case <-s.changed:
			case <-ctx.Done():
			}
		}
	}
	return wanted
}

// spareCores is the highest load beside which one more cluster can start, or zero if it has to wait for the others.
// With certain, it fits whatever the load.
func (s *slots) spareCores(wanted *slot) (spare float64, certain bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arms != FitHost || len(s.taken) == 0 {
		return 0, len(s.taken) < max(s.arms, 1)
	}
	nodes, reserved := wanted.nodes, 0.0
	for _, other := range s.taken {
		nodes += other.nodes
		reserved += float64(other.nodes) * other.cores
	}
	if spare = float64(s.cores - wanted.nodes); nodes > s.nodes || reserved > spare {
		return 0, false
	}
	return spare, nodes <= s.cores
}

// started says that the cluster is up.
func (t *slot) started() {
	t.of.change(func() { t.cores = scenario.Either(t.staysHeavy, 1, t.margin.running) })
}

func (t *slot) leave() {
	t.of.change(func() { t.of.taken = slices.DeleteFunc(t.of.taken, func(other *slot) bool { return other == t }) })
}

func (s *slots) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if apply(); len(s.changed) == 0 {
		s.changed <- struct{}{}
	}
}
