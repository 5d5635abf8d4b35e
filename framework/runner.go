package framework

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/report"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/runner"
	"github.com/relapse/relapse/internal/scenario"
)

// Result is how one plan ended. Its fields are those of result.json.
type Result = artifacts.Result

// Runner runs plans into one run directory. A plan that is run again gets the next seed.
type Runner struct {
	// mu makes Close wait for a Run that is still winding up.
	mu     sync.Mutex
	runner runner.Runner
	index  artifacts.Pace
	// explorations counts those that have had a new directory.
	explorations int
}

// NewRunner starts nothing until the first plan is run.
func NewRunner(options Options) *Runner {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	limit, _ := cache.DefaultLimit() // OptionsFromEnv reports one that is wrong, and the cache is then left whole.
	slowdown, _ := host.Slowdown()   // The same goes for this.
	root := artifacts.Dir(options.Artifacts)
	// Runners in one process share a pid, and so do containers, whose artifacts may be put together only afterwards.
	run := fmt.Sprintf("%s-%d-%.10s", time.Now().UTC().Format("20060102-150405"), os.Getpid(), strings.ToLower(rand.Text()))
	return &Runner{runner: runner.Runner{
		Artifacts: root, Dir: root.Sub(run), CacheDir: options.Cache, Keep: options.KeepClusters, Progress: progress.New(options.Progress),
		CacheLimit: limit, Slowdown: slowdown,
	}}
}

// SetSeed sets the seed of each plan's first run, which is 1 otherwise.
func (r *Runner) SetSeed(seed uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.Seed = seed
}

// Hold makes Run keep the first cluster on which something fails, with its faults and before any remedy.
// It has to come before the first Run.
func (r *Runner) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.Hold = true
}

// OnlyArm leaves the other arms out, so no result is as expected. RecoveryArm also runs FaultArm, whose cluster it needs.
func (r *Runner) OnlyArm(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.Arm = name
}

// ShareControl makes RunAll run one control arm for a plan that it is given several times in a row. A control that does
// not hold is not shared.
func (r *Runner) ShareControl() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.ShareControl = true
}

// Fresh makes every cluster from its image alone, where it would otherwise be restored from a snapshot.
func (r *Runner) Fresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.Fresh = true
}

// SetParallel lets that many arms run side by side, or with 0 as many as fit the host. Without it they take turns,
// so a step that is written in Go is never called twice at once. It has to come before the first Run.
func (r *Runner) SetParallel(arms int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runner.Parallel = arms; arms <= 0 {
		r.runner.Parallel = runner.FitHost
	}
}

// Prepare fetches and builds what a plan needs, so that its run needs no network. It starts no cluster.
func (r *Runner) Prepare(ctx context.Context, plan Plan) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runner.Prepare(ctx, plan.plan)
}

// Run runs the arms of a plan, and writes its page. Ending ctx stops them, and the evidence so far is still collected.
//
// There is always a result: trouble with the host is the verdict environment. The error is for results that
// could not be saved and clusters that could not be removed. After 32 plans, the index and the JUnit file may lag behind
// until Close.
func (r *Runner) Run(ctx context.Context, plan Plan) (result Result, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err = r.runAll(ctx, []scenario.Plan{plan.plan}, func(ended Result) { result = ended })
	return result, err
}

// RunAll does the same for several plans, whose arms share the room that SetParallel gives. It calls ended as each
// plan ends, one call at a time. ended may not use the Runner.
func (r *Runner) RunAll(ctx context.Context, plans []Plan, ended func(Result)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.runAll(ctx, unwrap(plans), ended), r.flush())
}

func unwrap(plans []Plan) (inner []scenario.Plan) {
	for _, plan := range plans {
		inner = append(inner, plan.plan)
	}
	return inner
}

func (r *Runner) runAll(ctx context.Context, plans []scenario.Plan, ended func(Result)) (trouble error) {
	r.runner.RunAll(ctx, plans, func(result Result, err error) {
		trouble = errors.Join(trouble, err, r.writePages(context.WithoutCancel(ctx), result))
		ended(result)
	})
	return trouble
}

// writePage takes the pages that are about to list the result.
func writePage(ctx context.Context, result Result, coming ...string) error {
	run, err := runs.Open(result.Dir, nil)
	if err == nil {
		_, err = report.WriteLinked(ctx, run, coming...)
	}
	return err
}

func (r *Runner) writePages(ctx context.Context, result Result) error {
	err := writePage(ctx, result, filepath.Join(string(r.runner.Dir), report.IndexFile))
	if err == nil {
		err = r.index.Changed(r.runner.Begun(), r.writeIndex)
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

func (r *Runner) writeIndex(bool) error {
	_, err := report.WriteIndex(string(r.runner.Dir), r.runner.Results())
	return err
}

// flush completes the files that list every result.
func (r *Runner) flush() error {
	return errors.Join(r.index.Flush(r.writeIndex), r.runner.FlushJUnit())
}

// Close waits for a Run in progress, then stops what the Runner started, even if ctx has ended.
func (r *Runner) Close(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.index.Flush(r.writeIndex), r.runner.Close(ctx))
}

// ExitCode is 0 if every plan run so far ended as expected, 1 if one did not, and otherwise 3, for environment.
func (r *Runner) ExitCode() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	code := 0
	for _, result := range r.runner.Results() {
		if result.Try != "" {
			continue
		}
		if result.Inconclusive() {
			code = 3
		} else if !result.AsExpected {
			return 1
		}
	}
	return code
}

// Options say where a Runner keeps things.
type Options struct {
	// Artifacts is the directory that gets the JUnit file and one directory per run.
	Artifacts string
	// Cache is the directory for binaries, images and the private engine.
	Cache string
	// KeepClusters leaves clusters running, for relapse clean to remove.
	KeepClusters bool
	// Progress gets one line per step. It may be nil.
	Progress io.Writer
}

// OptionsFromEnv reads ARTIFACTS, RELAPSE_CACHE and SKIP_RESOURCE_CLEANUP, and checks RELAPSE_CACHE_LIMIT and RELAPSE_SLOWDOWN.
func OptionsFromEnv() (Options, error) {
	keep, err := strconv.ParseBool(cmp.Or(os.Getenv("SKIP_RESOURCE_CLEANUP"), "false"))
	if err != nil {
		return Options{}, fmt.Errorf("SKIP_RESOURCE_CLEANUP is %q: want true or false", os.Getenv("SKIP_RESOURCE_CLEANUP"))
	}
	if _, err := cache.DefaultLimit(); err != nil {
		return Options{}, err
	}
	if _, err := host.Slowdown(); err != nil {
		return Options{}, err
	}
	dir, err := cache.DefaultDir()
	return Options{Artifacts: cmp.Or(os.Getenv("ARTIFACTS"), "_artifacts"), Cache: dir, KeepClusters: keep}, err
}
