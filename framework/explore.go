package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/report"
	"github.com/relapse/relapse/internal/explore"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/scenario"
)

// Exploration is what one has found. Its fields are those of findings.json.
type Exploration = explore.Exploration

// ExploreOptions are the flags of relapse explore. The zero value has its defaults.
type ExploreOptions struct {
	Budget time.Duration
	Trials int
	// Shard is I/N, and At a regular expression.
	Shard, At string
	Faults    []string
	NoFault   bool
	NoConfirm bool
	Restart   bool
}

// DefaultBudget is the time for an exploration's trials.
const DefaultBudget = time.Hour

func (o ExploreOptions) parse(seed uint64) (parsed explore.Options, err error) {
	if o.Budget < 0 || o.Trials < 0 {
		return parsed, errors.New("the budget and the number of trials cannot be negative")
	}
	parsed = explore.Options{Seed: max(seed, 1), Faults: slices.Compact(slices.Sorted(slices.Values(o.Faults))), NoFault: o.NoFault}
	if o.At != "" {
		if parsed.At, err = regexp.Compile(o.At); err != nil {
			return parsed, fmt.Errorf("the pattern of the moments: %w", err)
		}
	}
	parsed.Shard, err = nightly.ParseShard(cmp.Or(o.Shard, "1/1"))
	return parsed, err
}

// Explore tries one fault at one moment of a plan's trigger, again and again. If the Runner's artifacts have the same
// exploration with work left, it goes on with that one, in that one's directory.
//
// With an error and no Name, the input is bad. Any other error is for what could not be saved or removed.
func (r *Runner) Explore(ctx context.Context, plan Plan, options ExploreOptions) (Exploration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	parsed, err := options.parse(r.runner.Seed)
	if err != nil {
		return Exploration{}, err
	}
	search, err := explore.New(plan.plan, parsed)
	if err != nil {
		return Exploration{}, err
	}
	claim, err := r.claim(search, options.Restart)
	if err != nil {
		return search.Exploration, err
	}
	defer func() { _ = claim.Close() }()
	for line := range strings.Lines(search.Plan().Describe()) {
		r.runner.Progress.Printf("%s", strings.TrimRight(line, "\n"))
	}
	if err := r.runner.Prepare(ctx, search.Plan()); err != nil {
		return search.Exploration, err
	}
	var noting sync.Mutex
	var trouble error
	err = search.Run(ctx, explore.Lab{
		Budget: cmp.Or(options.Budget, DefaultBudget), Trials: options.Trials, Unconfirmed: options.NoConfirm, Printf: r.runner.Progress.Printf,
		Changed: func(x Exploration) error {
			_, err := report.WriteExploration(x)
			return err
		},
		Try: func(ctx context.Context, plan scenario.Plan, arm string, dir artifacts.Dir, admitted func()) Result {
			result, err := r.runner.Trial(ctx, plan, arm, dir, admitted)
			noting.Lock()
			defer noting.Unlock()
			if trouble = errors.Join(trouble, err); result.Complete {
				trouble = errors.Join(trouble, writePage(context.WithoutCancel(ctx), result))
			}
			return result
		},
	})
	return search.Exploration, errors.Join(err, trouble)
}

// claim gives a search its directory, which no other process takes for as long as the file is open.
func (r *Runner) claim(search *explore.Search, restart bool) (*os.File, error) {
	runs, _ := os.ReadDir(string(r.runner.Artifacts)) // There may be none yet.
	for _, run := range slices.Backward(runs) {
		dir := filepath.Join(string(r.runner.Artifacts), run.Name())
		if _, err := os.Stat(filepath.Join(dir, explore.File)); restart || err != nil {
			continue
		}
		claim, err := lockDir(dir)
		if err != nil {
			continue
		}
		// One that cannot be read is left as it is, and relapse report says why.
		if earlier, _ := explore.Open(filepath.Join(dir, explore.File)); earlier != nil && search.Resume(*earlier) {
			r.runner.Progress.Printf("explore: going on with %s; --restart begins anew", dir)
			return claim, nil
		}
		_ = claim.Close() // Nothing was written.
	}
	// A Runner may explore more than once.
	if r.explorations++; r.explorations == 1 {
		search.Dir = string(r.runner.Dir)
	} else {
		search.Dir = fmt.Sprintf("%s.%d", r.runner.Dir, r.explorations)
	}
	if err := os.MkdirAll(search.Dir, 0o755); err != nil {
		return nil, err
	}
	return lockDir(search.Dir)
}

func lockDir(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", dir, err), file.Close())
	}
	return file, nil
}
