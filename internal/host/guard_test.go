package host

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/shirou/gopsutil/v4/mem"
)

func TestWorkThatFillsTheDiskIsStopped(t *testing.T) {
	g := NewWithT(t)
	var full, stopped atomic.Bool
	errFull := errors.New("full")
	err := guard(t.Context(), func(ctx context.Context) error {
		full.Store(true)
		<-ctx.Done()
		stopped.Store(true)
		return ctx.Err()
	}, func() error {
		if full.Load() {
			return errFull
		}
		return nil
	})
	g.Expect(err).To(Equal(errFull))
	g.Expect(stopped.Load()).To(BeTrue())
}

func TestWorkStartsOnlyWhereThereIsRoom(t *testing.T) {
	g := NewWithT(t)
	errRan := errors.New("it ran")
	work := func(context.Context) error { return errRan }
	g.Expect(Guard(t.Context(), []Room{{Dir: t.TempDir()}}, work)).To(Equal(errRan))
	g.Expect(Guard(t.Context(), []Room{{Dir: t.TempDir(), MiB: math.MaxUint64, Variable: "GOCACHE"}}, work)).To(MatchError(ContainSubstring("set GOCACHE")))
}

func TestMemoryRunsOutOnlyWithSwap(t *testing.T) {
	g := NewWithT(t)
	g.Expect(checkMemory(&mem.VirtualMemoryStat{Available: 100 << 20})).To(MatchError(ContainSubstring("100 MiB left")))
	g.Expect(checkMemory(&mem.VirtualMemoryStat{Available: 100 << 20, SwapFree: 100 << 20})).To(Succeed())
}
