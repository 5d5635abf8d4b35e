package runner

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/relapse/relapse/internal/scenario"
)

func TestHowManyArmsRunAtOnce(t *testing.T) {
	one, three := scenario.Cluster{ControlPlanes: 1}, scenario.Cluster{ControlPlanes: 3}
	rollout := scenario.Cluster{Provider: "capd", ControlPlanes: 3, Later: 3}
	for _, test := range []struct {
		parallel, cores int
		memoryMiB       uint64
		layout          scenario.Cluster
		want            int32
	}{
		{0, 8, 64000, one, 1}, {3, 1, 4000, three, 3},
		{FitHost, 2, 24000, one, 2}, {FitHost, 2, 24000, three, 1}, {FitHost, 2, 3900, one, 1}, {FitHost, 1, 1000, one, 1},
		{FitHost, 8, 64000, three, 2}, {FitHost, 16, 64000, rollout, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := newSlots(test.parallel, test.cores, test.memoryMiB)
			var admitted atomic.Int32
			for range 10 {
				go func() {
					s.take(ctx, test.layout)
					admitted.Add(1)
				}()
			}
			if synctest.Wait(); admitted.Load() != test.want {
				t.Errorf("%+v: got %d", test, admitted.Load())
			}
		})
	}
}

func TestASlowHostRunsOneNodeAtATime(t *testing.T) {
	r := Runner{Parallel: FitHost, Slowdown: runtime.GOMAXPROCS(0)}
	if size := r.capacity().size; size != 1 {
		t.Errorf("got room for %d nodes", size)
	}
}
