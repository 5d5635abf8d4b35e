// Package runner takes a plan through its three arms: it makes the clusters, runs the steps and saves the
// evidence. It leaves the judging to package verdict.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/capd"
	"github.com/relapse/relapse/internal/clusters/engine"
	"github.com/relapse/relapse/internal/clusters/images"
	"github.com/relapse/relapse/internal/clusters/kept"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/scenario"
)

const (
	// windUpLimit bounds each piece of work that goes on after an interrupt.
	windUpLimit = time.Minute
)

// Bench is what the plans of one run share.
type Bench struct {
	// Artifacts gets the JUnit file, and Dir is the run's directory below it.
	Artifacts, Dir artifacts.Dir
	CacheDir       string
	// Keep leaves clusters running.
	Keep bool
	// Hold leaves the first cluster of a plan on which something fails, with its faults and before any remedy.
	Hold     bool
	Progress *progress.Printer
	// Seed draws the values that arms write. Nothing else in a run is random. Zero stands for 1.
	Seed uint64
	// Examine, if it is set, gets each cluster once its arms have been judged. Tests use it.
	Examine func(context.Context, clusters.Cluster)
	// Fresh creates every cluster from its image alone, with no snapshot and no stock.
	Fresh bool
	// Parallel is how many arms run side by side, or FitHost. Zero stands for 1. It is read before the first arm.
	Parallel int
	// CacheLimit is the size in bytes to which Close trims the cache. Zero leaves it as it is.
	CacheLimit int64

	// mu guards results, which has one for each plan that has begun, and what is kept in step with them.
	mu      sync.Mutex
	results []artifacts.Result
	runsOf  map[string]int
	runsIn  map[artifacts.Dir]int
	junit   artifacts.Pace
	seats   *seats
	// settingUp guards the rest.
	settingUp sync.Mutex
	engine    *engine.Engine
	unlock    func()
	since     time.Time
	supplied  map[string]supplies
}

// Results has one for each plan that has begun, in that order.
func (b *Bench) Results() []artifacts.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.results)
}

// Begun is how many results there are.
func (b *Bench) Begun() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.results)
}

func rooms(cacheDir, artifactsDir string) []host.Room {
	room := host.Room{Dir: cacheDir, MiB: 5120, Variable: "RELAPSE_CACHE"}
	// A first run also builds its images, and loads them into the engine.
	if loaded, _ := fs.Glob(os.DirFS(cacheDir), "entries/loaded-*"); len(loaded) == 0 {
		room.MiB = 8192
	}
	return []host.Room{room, {Dir: artifactsDir, MiB: 100, Variable: "ARTIFACTS"}}
}

func (b *Bench) store() *cache.Cache { return &cache.Cache{Dir: b.CacheDir, Progress: b.Progress} }

func (b *Bench) checkRoom() error {
	for _, room := range rooms(b.CacheDir, string(b.Dir)) {
		if _, err := room.Check(); err != nil {
			return err
		}
	}
	return nil
}

// setUp gets an engine and every image, so that no arm waits for a build.
func (b *Bench) setUp(ctx context.Context, plan scenario.Plan) (s supplies, err error) {
	b.settingUp.Lock()
	defer b.settingUp.Unlock()
	if err := b.checkRoom(); err != nil {
		return s, err
	}
	if plan.Cluster.Provider == scenario.CAPD {
		if err := capd.CheckDriver(); err != nil {
			return s, err
		}
	}
	store := b.store()
	if b.unlock == nil {
		// A file's time may be coarser than the clock.
		b.since, b.supplied = time.Now().Add(-time.Second), map[string]supplies{}
		if b.unlock, err = store.Share(ctx, cache.InUse); err != nil {
			return s, fmt.Errorf("the cache cannot be used, so set RELAPSE_CACHE to another directory: %w", err)
		}
	}
	if b.engine == nil {
		if b.engine, err = engine.Open(ctx, store, b.Keep || b.Hold); err != nil {
			return s, err
		}
		b.removeOrphans(ctx)
	}

	// Gathering reads every image to check its digest, which a repeat need not wait for.
	key := suppliesKey(plan)
	s, known := b.supplied[key]
	if !known {
		if s, err = gather(ctx, images.Source{Cache: store, Repository: images.DefaultRepository()}, plan); err != nil {
			return s, err
		}
		b.supplied[key] = s
	}
	// The engine is asked each time, since its other users may remove what no container has.
	for _, image := range s.forEngine() {
		if err := b.engine.HoldImage(ctx, store, image.Tag, image.WriteArchive); err != nil {
			return s, err
		}
	}
	if !b.Fresh {
		err = s.makeStocks(ctx, b.engine, store, plan.Cluster)
	}
	return s, err
}

// removeOrphans only reports trouble, as a run can do without.
func (b *Bench) removeOrphans(ctx context.Context) {
	removed := 0
	spared, err := kept.Runs(b.store())
	if err == nil {
		removed, err = b.engine.RemoveOrphans(ctx, b.store(), spared)
	}
	if err != nil {
		b.Progress.Printf("set-up: what a killed run has left could not be removed: %v", err)
	} else if removed > 0 {
		b.Progress.Printf("set-up: removed %d containers and networks that a killed run had left", removed)
	}
}

// Close completes the JUnit file, trims the cache, and stops the engine if the run started it.
func (b *Bench) Close(ctx context.Context) (err error) {
	ctx, cancel := windUp(ctx)
	defer cancel()
	if b.unlock != nil {
		b.unlock()
	}
	if b.engine != nil {
		err = errors.Join(b.trim(ctx), b.engine.Close(ctx))
	}
	b.engine, b.unlock = nil, nil
	return errors.Join(err, b.FlushJUnit())
}

// trim leaves that to the last of the runs that share the cache.
func (b *Bench) trim(ctx context.Context) error {
	store := b.store()
	unlock, err := store.TryLock(cache.InUse)
	if err != nil {
		return nil
	}
	defer unlock()
	if err := store.RemoveUnfinished(); err != nil || b.CacheLimit == 0 {
		return err
	}
	freed, err := store.Trim(b.CacheLimit, b.since, func(held cache.Held) error { return b.engine.Release(ctx, held) })
	if freed > 0 {
		b.Progress.Printf("the cache was past its limit, so %d MiB that had been unused for longest are removed", freed>>20)
	}
	return err
}

func windUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), windUpLimit)
}

// errInterrupted stands for whatever error a cancelled context caused further down.
var errInterrupted = errors.New("the run was interrupted")
