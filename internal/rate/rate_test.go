package rate

import (
	"fmt"
	"testing"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/verdict"
)

func TestTheIntervalIsWilsons(t *testing.T) {
	for r, want := range map[Rate]string{{81, 263, 0, 0}: "0.2553 0.3662", {0, 20, 0, 0}: "0.0000 0.1611", {1, 29, 0, 0}: "0.0061 0.1718", {0, 0, 1, 0}: "0.0000 1.0000"} {
		if low, high := r.Interval(); fmt.Sprintf("%.4f %.4f", low, high) != want {
			t.Errorf("%+v: got %f %f, want %s", r, low, high, want)
		}
	}
}

func TestOnlyRunsThatTestedTheFaultCount(t *testing.T) {
	var results []artifacts.Result
	for _, pair := range [][2]verdict.Verdict{
		{verdict.Held, verdict.Reproduced}, {verdict.Held, verdict.NotReproduced}, {verdict.Held, verdict.FailedDifferently},
		{verdict.Violated, verdict.Reproduced}, {verdict.Held, verdict.Environment}, {verdict.Held, verdict.FaultDidNotTake}, {verdict.Held, verdict.Skipped},
	} {
		results = append(results, artifacts.Result{Arms: []artifacts.Arm{{Arm: verdict.Arm{Verdict: pair[0]}}, {Arm: verdict.Arm{Verdict: pair[1]}}}})
	}
	if got, want := Of(results), (Rate{Reproduced: 1, Runs: 3, Void: 4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
