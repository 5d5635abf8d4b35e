package runner

import (
	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// updateJUnit follows a change to a result. Its caller holds mu.
func (r *Runner) updateJUnit() error { return r.junit.Changed(len(r.results), r.writeJUnit) }

// FlushJUnit brings the JUnit file up to date, which that of a long run is not after each plan.
func (r *Runner) FlushJUnit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.junit.Flush(r.writeJUnit)
}

func (r *Runner) writeJUnit(mayLag bool) error {
	var tests []artifacts.Result
	for _, result := range r.results {
		if result.Try == "" {
			tests = append(tests, result)
		}
	}
	// If the run is killed now, what the file lacks may be a failure.
	if mayLag {
		tests = append(tests, artifacts.Result{ID: "the rest of the run", Dir: string(r.Dir.Sub("rest")), Arms: []artifacts.Arm{{Arm: verdict.Arm{
			Name: evidence.Control, Verdict: verdict.Skipped, Reason: "the run has not ended, and its latest results may be only in " + string(r.Dir),
		}}}})
	}
	return r.Artifacts.WriteJUnit(tests)
}
