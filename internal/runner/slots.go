package runner

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/scenario"
)

// FitHost runs as many nodes side by side as the host has cores and memory for.
const FitHost = -1

// nodeMiB is what a control plane takes, with room for the page cache.
const nodeMiB = 2048

// slots lets arms in, in the order in which they ask.
type slots struct {
	free *semaphore.Weighted
	size int
	// perNode gives each node a slot, and not each arm.
	perNode bool
}

func newSlots(parallel, cores int, memoryMiB uint64) *slots {
	s := &slots{size: max(parallel, 1), perNode: parallel == FitHost}
	if s.perNode {
		s.size = max(min(cores, int(memoryMiB/nodeMiB)), 1)
	}
	s.free = semaphore.NewWeighted(int64(s.size))
	return s
}

func (r *Runner) capacity() *slots {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots == nil {
		parallel := r.Parallel
		// What --hold keeps is the first cluster that fails, and no later one is made.
		if r.Hold {
			parallel = 1
		}
		r.slots = r.slotsFor(parallel)
	}
	return r.slots
}

// slotsFor counts a slow host's cores for what they get done.
func (r *Runner) slotsFor(parallel int) *slots {
	// Unlike NumCPU, that heeds a container's quota.
	return newSlots(parallel, runtime.GOMAXPROCS(0)/max(r.Slowdown, 1), host.Describe().MemoryMiB)
}

// take waits until there is room for a cluster. One that is too large for the host has it to itself.
// It returns at once if ctx ends.
func (s *slots) take(ctx context.Context, layout scenario.Cluster) (leave func()) {
	need := 1
	if s.perNode {
		need = min(layout.Size(), s.size)
	}
	if s.free.Acquire(ctx, int64(need)) != nil {
		return func() {}
	}
	return sync.OnceFunc(func() { s.free.Release(int64(need)) })
}

// NodesAtOnce is the most that a run of some plans has side by side, if it is left to fit the host.
func (r *Runner) NodesAtOnce(plans []scenario.Plan) int {
	largest, all := 0, 0
	for _, plan := range plans {
		largest, all = max(largest, plan.Cluster.Size()), all+min(len(plan.Arms()), 2)*plan.Cluster.Size()
	}
	return max(largest, min(all, r.slotsFor(FitHost).size))
}
