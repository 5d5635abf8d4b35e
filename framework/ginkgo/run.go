package ginkgo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/relapse/relapse/framework"
)

// windUpLimit is what an interrupted run needs at most: a minute each to collect, heal, delete and close.
const windUpLimit = 4 * time.Minute

type (
	examineFunc = func(context.Context, *framework.Cluster) error
	runFunc     = func(context.Context, examineFunc) (framework.Result, error)
)

// run is a plan that runs beside its specs, and waits with each cluster until that cluster's spec is over.
// A user's code thus runs in the spec, where a failure or a panic cannot reach the runner.
type run struct {
	arms   []string
	stop   context.CancelFunc
	offers chan offer
	// current is the offer that has been taken and not yet released.
	current *offer

	// result and err are set before offers is closed.
	result framework.Result
	err    error
}

type offer struct {
	cluster  *framework.Cluster
	arm      int
	released chan struct{}
}

func start(ctx context.Context, arms []string, work runFunc, output io.Writer) *run {
	ctx, stop := context.WithCancel(ctx)
	r := &run{arms: arms, stop: stop, offers: make(chan offer, len(arms))}
	go func() {
		defer close(r.offers)
		defer stop()
		r.result, r.err = work(ctx, func(ctx context.Context, cluster *framework.Cluster) error {
			o := offer{cluster, slices.Index(arms, cluster.Arm), make(chan struct{})}
			r.offers <- o
			select {
			case <-o.released:
			case <-ctx.Done():
			}
			return nil
		})
		_, _ = fmt.Fprint(output, r.result) // The specs report it too.
	}()
	return r
}

// await returns a result that has an arm's verdict, and that arm's cluster if it is the last on one.
// Clusters come in the order of the arms, so those that it passes belong to specs that were not chosen.
func (r *run) await(arm int) (framework.Result, *framework.Cluster) {
	for r.release(arm - 1); r.current == nil; r.release(arm - 1) {
		next, running := <-r.offers
		if !running {
			return r.result, nil
		}
		r.current = &next
	}
	if r.current.arm > arm {
		return r.current.cluster.Result, nil
	}
	return r.current.cluster.Result, r.current.cluster
}

// release lets the runner delete the current cluster, unless that belongs to a later arm.
func (r *run) release(arm int) {
	if r.current != nil && r.current.arm <= arm {
		close(r.current.released)
		r.current = nil
	}
}

// finish waits for the end of the run.
func (r *run) finish(ctx context.Context) {
	defer r.stopWith(ctx)()
	r.await(len(r.arms))
}

// stopWith interrupts the run if Ginkgo interrupts a node. Ginkgo also ends the context of a node that has returned,
// so the node has to call detach first.
func (r *run) stopWith(ctx context.Context) (detach func()) {
	cancel := context.AfterFunc(ctx, r.stop)
	return func() {
		if ctx.Err() == nil {
			cancel()
		}
	}
}
