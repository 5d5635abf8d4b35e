// Package rate says how often a plan reproduced, and how far that can be trusted.
package rate

import (
	"fmt"
	"math"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/verdict"
)

// Rate counts the runs of one plan.
type Rate struct {
	// Runs leaves out the Void ones, in which the fault was not put to the test or the control did not hold.
	Reproduced, Runs, Void int
	// Shared is how many runs had the control arm of another.
	Shared int
}

// Of counts results. A rehearsal has nothing to reproduce.
func Of(results []artifacts.Result) (r Rate) {
	for _, result := range results {
		if result.SharedControl != "" {
			r.Shared++
		}
		switch control, fault := result.Arms[0].Verdict, result.Tested().Verdict; {
		case result.Rehearsal():
		case control != verdict.Held, fault.Void():
			r.Void++
		case fault == verdict.Reproduced:
			r.Reproduced, r.Runs = r.Reproduced+1, r.Runs+1
		default:
			r.Runs++
		}
	}
	return r
}

// Interval is Wilson's at 95%, which unlike the normal one is not a single point when every run agrees.
func (r Rate) Interval() (low, high float64) {
	if r.Runs == 0 {
		return 0, 1
	}
	const z = 1.959964
	n, k := float64(r.Runs), float64(r.Reproduced)
	middle, half := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	return max(middle-half, 0), min(middle+half, 1)
}

func (r Rate) String() string {
	low, high := r.Interval()
	text := fmt.Sprintf("reproduced in %d of %d runs; the rate is %.0f%% to %.0f%%, with 95%% confidence", r.Reproduced, r.Runs, 100*low, 100*high)
	if r.Void > 0 {
		text += fmt.Sprintf("; not counted: %d in which the control did not hold, the fault did not take or the host failed", r.Void)
	}
	if r.Shared > 0 {
		text += fmt.Sprintf("; %d had no control of their own, and share one", r.Shared)
	}
	return text
}
