// Command bench measures relapse beside the tools that it replaces, on real clusters. make bench runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/framework"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/runner"
)

// race is one thing done both ways. Each way returns the phases that count towards its time.
type race struct {
	name           string
	ours, baseline func(context.Context) ([]phase, error)
	// once is for one whose single round is already many runs.
	once bool
}

func main() {
	rounds := flag.Int("rounds", 3, "how often each way is timed")
	only := flag.String("only", "", "a pattern for the names of the benchmarks to run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *rounds, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int, only string) (err error) {
	options, optionsErr := framework.OptionsFromEnv()
	wanted, patternErr := regexp.Compile(only)
	if err := errors.Join(optionsErr, patternErr); err != nil {
		return err
	}
	if rounds < 1 {
		return fmt.Errorf("-rounds is %d: want 1 or more", rounds)
	}
	root := artifacts.Dir(options.Artifacts)
	dir := root.Sub("bench-" + time.Now().UTC().Format("20060102-150405"))
	l := lab{&runner.Runner{Artifacts: dir, Dir: dir, CacheDir: options.Cache, Progress: progress.New(os.Stderr), Parallel: runner.FitHost}}
	defer func() { err = errors.Join(err, l.Close(ctx)) }()
	races, err := l.races()
	if err != nil {
		return err
	}
	var figures []figure
	for _, r := range races {
		if !wanted.MatchString(r.name) {
			continue
		}
		f, err := l.measure(ctx, r, rounds)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Print(f)
		figures = append(figures, f)
		if err := root.WriteJSON("bench.json", figures); err != nil {
			return err
		}
	}
	if len(figures) == 0 {
		return fmt.Errorf("no benchmark's name matches %q", only)
	}
	return nil
}

// measure takes the two ways in turn, so that a change in the host's load falls on both.
func (l lab) measure(ctx context.Context, r race, rounds int) (figure, error) {
	var times [2][][]phase
	var peak float64
	for round := 1; round <= rounds && (round == 1 || !r.once); round++ {
		for i, way := range []func(context.Context) ([]phase, error){r.ours, r.baseline} {
			err := l.Progress.Do(fmt.Sprintf("%s, %s, round %d", r.name, []string{"ours", "baseline"}[i], round), func() error {
				mark, err := peakOf(func() error {
					phases, err := way(ctx)
					times[i] = append(times[i], phases)
					return err
				})
				if i == 0 {
					peak = max(peak, mark)
				}
				return err
			})
			if err != nil {
				return figure{}, err
			}
		}
	}
	f := newFigure(r.name, times[0], times[1])
	f.PeakMB = peak
	return f, nil
}
