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

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/capd"
	"github.com/relapse/relapse/clusters/engine"
	"github.com/relapse/relapse/clusters/images"
	"github.com/relapse/relapse/clusters/kept"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/scenario"
)

const (
	// windUpLimit bounds each piece of work that goes on after an interrupt.
	windUpLimit = time.Minute
)

// Runner is what the plans of one run share.
type Runner struct {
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
	slots   *slots
	// settingUp guards the rest.
	settingUp sync.Mutex
	engine    *engine.Engine
	unlock    func()
	since     time.Time
	supplied  map[string]supplies
}

// Results has one for each plan that has begun, in that order.
func (r *Runner) Results() []artifacts.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.results)
}

// Begun is how many results there are.
func (r *Runner) Begun() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.results)
}

func rooms(cacheDir, artifactsDir string) []host.Room {
	room := host.Room{Dir: cacheDir, MiB: 5120, Variable: "RELAPSE_CACHE"}
	// A first run also builds its images, and loads them into the engine.
	if loaded, _ := fs.Glob(os.DirFS(cacheDir), "entries/loaded-*"); len(loaded) == 0 {
		room.MiB = 8192
	}
	return []host.Room{room, {Dir: artifactsDir, MiB: 100, Variable: "ARTIFACTS"}}
}

func (r *Runner) store() *cache.Cache { return &cache.Cache{Dir: r.CacheDir, Progress: r.Progress} }

func (r *Runner) checkRoom() error {
	for _, room := range rooms(r.CacheDir, string(r.Dir)) {
		if _, err := room.Check(); err != nil {
			return err
		}
	}
	return nil
}

// setUp gets an engine and every image, so that no arm waits for a build.
func (r *Runner) setUp(ctx context.Context, plan scenario.Plan) (s supplies, err error) {
	r.settingUp.Lock()
	defer r.settingUp.Unlock()
	if err := r.checkRoom(); err != nil {
		return s, err
	}
	if plan.Cluster.Managed() {
		if err := capd.CheckDriver(); err != nil {
			return s, err
		}
	}
	store := r.store()
	if r.unlock == nil {
		// A file's time may be coarser than the clock.
		r.since, r.supplied = time.Now().Add(-time.Second), map[string]supplies{}
		if r.unlock, err = store.Share(ctx, cache.InUse); err != nil {
			return s, fmt.Errorf("the cache cannot be used, so set RELAPSE_CACHE to another directory: %w", err)
		}
	}
	if r.engine == nil {
		if r.engine, err = engine.Open(ctx, store, r.Keep || r.Hold); err != nil {
			return s, err
		}
		r.removeOrphans(ctx)
	}

	// Gathering reads every image to check its digest, which a repeat need not wait for.
	key := suppliesKey(plan)
	s, known := r.supplied[key]
	if !known {
		if s, err = gather(ctx, images.Source{Cache: store, Repository: images.DefaultRepository()}, plan); err != nil {
			return s, err
		}
		r.supplied[key] = s
	}
	// The engine is asked each time, since its other users may remove what no container has.
	for _, image := range s.forEngine() {
		if err := r.engine.HoldImage(ctx, store, image.Tag, image.WriteArchive); err != nil {
			return s, err
		}
	}
	if !r.Fresh {
		err = s.makeStocks(ctx, r.engine, store, plan.Cluster)
	}
	return s, err
}

// removeOrphans only reports trouble, as a run can do without.
func (r *Runner) removeOrphans(ctx context.Context) {
	removed := 0
	spared, err := kept.Runs(r.store())
	if err == nil {
		removed, err = r.engine.RemoveOrphans(ctx, r.store(), spared)
	}
	if err != nil {
		r.Progress.Printf("set-up: what a killed run has left could not be removed: %v", err)
	} else if removed > 0 {
		r.Progress.Printf("set-up: removed %d containers and networks that a killed run had left", removed)
	}
}

// Close completes the JUnit file, trims the cache, and stops the engine if the run started it.
func (r *Runner) Close(ctx context.Context) (err error) {
	ctx, cancel := windUp(ctx)
	defer cancel()
	if r.unlock != nil {
		r.unlock()
	}
	if r.engine != nil {
		err = errors.Join(r.trim(ctx), r.engine.Close(ctx))
	}
	r.engine, r.unlock = nil, nil
	return errors.Join(err, r.FlushJUnit())
}

// trim leaves that to the last of the runs that share the cache.
func (r *Runner) trim(ctx context.Context) error {
	store := r.store()
	unlock, err := store.TryLock(cache.InUse)
	if err != nil {
		return nil
	}
	defer unlock()
	if err := store.RemoveUnfinished(); err != nil || r.CacheLimit == 0 {
		return err
	}
	freed, err := store.Trim(r.CacheLimit, r.since, func(held cache.Held) error { return r.engine.Release(ctx, held) })
	if freed > 0 {
		r.Progress.Printf("the cache was past its limit, so %d MiB that had been unused for longest are removed", freed>>20)
	}
	return err
}

func windUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), windUpLimit)
}

// errInterrupted stands for whatever error a cancelled context caused further down.
var errInterrupted = errors.New("the run was interrupted")
