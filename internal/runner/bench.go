// Package runner takes a plan through its three arms: it makes the clusters, runs the steps and saves the
// evidence. It leaves the judging to package verdict.
package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/capd"
	"github.com/relapse/relapse/internal/clusters/engine"
	"github.com/relapse/relapse/internal/clusters/images"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/scenario"
)

const (
	// runsLock is shared by all runs, and held alone by Clean.
	runsLock = "runs"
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
	// Results are those of the plans that have ended.
	Results []artifacts.Result

	engine *engine.Engine
	unlock func()
}

func rooms(cacheDir, artifactsDir string) []host.Room {
	return []host.Room{{Dir: cacheDir, MiB: 5120, Variable: "RELAPSE_CACHE"}, {Dir: artifactsDir, MiB: 100, Variable: "ARTIFACTS"}}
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
		if b.unlock, err = store.Share(ctx, runsLock); err != nil {
			return s, fmt.Errorf("the cache cannot be used, so set RELAPSE_CACHE to another directory: %w", err)
		}
	}
	if b.engine == nil {
		if b.engine, err = engine.Open(ctx, store, b.Keep || b.Hold); err != nil {
			return s, err
		}
	}

	if s, err = gather(ctx, images.Source{Cache: store, Repository: images.DefaultRepository()}, plan); err != nil {
		return s, err
	}
	for _, image := range s.forEngine() {
		if b.engine.HasImage(ctx, image.Tag) {
			continue
		}
		if err := b.Progress.Do("set-up: load "+image.Tag, func() error { return b.engine.Load(ctx, image.WriteArchive) }); err != nil {
			return s, err
		}
	}
	return s, nil
}

// Close stops the engine if the run started it.
func (b *Bench) Close(ctx context.Context) (err error) {
	if b.engine != nil {
		ctx, cancel := windUp(ctx)
		defer cancel()
		err = b.engine.Close(ctx)
	}
	if b.unlock != nil {
		b.unlock()
	}
	b.engine, b.unlock = nil, nil
	return err
}

func windUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), windUpLimit)
}

// errInterrupted stands for whatever error a cancelled context caused further down.
var errInterrupted = errors.New("the run was interrupted")
