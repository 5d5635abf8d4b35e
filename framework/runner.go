package framework

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/report"
	"github.com/relapse/relapse/internal/runner"
	"github.com/relapse/relapse/internal/runs"
)

// Result is how one plan ended. Its fields are those of result.json.
type Result = artifacts.Result

// Runner runs plans one after another into one run directory. A plan that is run again gets the next seed.
type Runner struct {
	// mu makes Close wait for a Run that is still winding up.
	mu    sync.Mutex
	bench runner.Bench
}

// NewRunner starts nothing until the first plan is run.
func NewRunner(options Options) *Runner {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	root := artifacts.Dir(options.Artifacts)
	run := fmt.Sprintf("%s-%d", time.Now().UTC().Format("20060102-150405"), os.Getpid())
	return &Runner{bench: runner.Bench{
		Artifacts: root, Dir: root.Sub(run), CacheDir: options.Cache, Keep: options.KeepClusters, Progress: progress.New(options.Progress),
	}}
}

// SetSeed sets the seed of each plan's first run, which is 1 otherwise.
func (r *Runner) SetSeed(seed uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bench.Seed = seed
}

// Hold makes Run keep the first cluster on which something fails, with its faults and before any remedy.
// It has to come before the first Run.
func (r *Runner) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bench.Hold = true
}

// Run runs the three arms of a plan, and writes its page. Ending ctx stops them, and the evidence so far is still collected.
//
// There is always a result: trouble with the host is the verdict environment. The error is for results that
// could not be saved and clusters that could not be removed.
func (r *Runner) Run(ctx context.Context, plan Plan) (Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	result, err := r.bench.Run(ctx, plan.plan)
	return result, errors.Join(err, r.writePages(context.WithoutCancel(ctx), result))
}

func (r *Runner) writePages(ctx context.Context, result Result) error {
	run, err := runs.Open(result.Dir, nil)
	if err == nil {
		_, err = report.Write(ctx, run)
	}
	if err == nil {
		_, err = report.WriteIndex(string(r.bench.Dir), r.bench.Results)
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

// Close waits for a Run in progress, then stops what the Runner started, even if ctx has ended.
func (r *Runner) Close(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bench.Close(ctx)
}

// ExitCode is 0 if every plan run so far ended as expected, 1 if one did not, and otherwise 3, for environment.
func (r *Runner) ExitCode() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	code := 0
	for _, result := range r.bench.Results {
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
