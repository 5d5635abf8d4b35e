package runner

import (
	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// updateJUnit follows a change to a result. Its caller holds mu.
func (b *Bench) updateJUnit() error { return b.junit.Changed(len(b.results), b.writeJUnit) }

// FlushJUnit brings the JUnit file up to date, which that of a long run is not after each plan.
func (b *Bench) FlushJUnit() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.junit.Flush(b.writeJUnit)
}

func (b *Bench) writeJUnit(mayLag bool) error {
	var tests []artifacts.Result
	for _, result := range b.results {
		if result.Try == "" {
			tests = append(tests, result)
		}
	}
	// If the run is killed now, what the file lacks may be a failure.
	if mayLag {
		tests = append(tests, artifacts.Result{ID: "the rest of the run", Dir: string(b.Dir.Sub("rest")), Arms: []artifacts.Arm{{Arm: verdict.Arm{
			Name: evidence.Control, Verdict: verdict.Skipped, Reason: "the run has not ended, and its latest results may be only in " + string(b.Dir),
		}}}})
	}
	return b.Artifacts.WriteJUnit(tests)
}
