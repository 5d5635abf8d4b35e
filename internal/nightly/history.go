package nightly

import (
	"maps"
	"slices"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/rate"
	"github.com/relapse/relapse/internal/verdict"
)

// HistoryFile carries the outcomes from one merge to the next, so that earlier evidence need not be kept.
const HistoryFile = "history.json"

const (
	mostNights = 90
	// flakyWindow is how many of a job's latest outcomes count towards calling it flaky.
	flakyWindow = 10
)

// History has the oldest night first.
type History struct {
	FormatVersion int     `json:"formatVersion"`
	Nights        []Night `json:"nights" redact:"name"`
}

// Night is one run of the jobs, in however many shards.
type Night struct {
	Name  string             `json:"name"`
	Start time.Time          `json:"start"`
	Jobs  map[string]Outcome `json:"jobs"`
}

// Status is how a job ended.
type Status string

// Only the first two say anything about the scenario.
const (
	AsExpected  Status = "as expected"
	Unexpected  Status = "not as expected"
	Environment Status = "environment"
	Skipped     Status = "skipped"
	Missing     Status = "missing"
)

// Outcome is what a history keeps of a job.
type Outcome struct {
	Status Status `json:"status"`
	// Counted is true if the run counts towards the rate, and Reproduced if the bug then appeared.
	Counted    bool `json:"counted,omitempty"`
	Reproduced bool `json:"reproduced,omitempty"`
	// Seconds is the sum of the arms' times.
	Seconds float64 `json:"seconds,omitempty"`
}

func outcomeOf(result artifacts.Result) Outcome {
	counts := rate.Of([]artifacts.Result{result})
	outcome := Outcome{Status: Unexpected, Counted: counts.Runs > 0, Reproduced: counts.Reproduced > 0}
	for _, arm := range result.Arms {
		outcome.Seconds += arm.Seconds
	}
	switch ran := slices.ContainsFunc(result.Arms, func(a artifacts.Arm) bool { return a.Verdict != verdict.Skipped }); {
	case result.AsExpected:
		outcome.Status = AsExpected
	case !ran && result.Complete:
		outcome.Status = Skipped
	case result.Inconclusive():
		outcome.Status = Environment
	}
	return outcome
}

// ReadHistory reads what a merge has written.
func ReadHistory(path string) (History, error) { return readFile[History](path) }

// add replaces a night of the same name, but for the jobs that only the earlier one has an outcome of.
func (h *History) add(night Night) {
	jobs := map[string]Outcome{}
	maps.Copy(jobs, night.Jobs)
	for _, earlier := range h.Nights {
		if earlier.Name != night.Name {
			continue
		}
		for job, outcome := range earlier.Jobs {
			if later, known := jobs[job]; !known || later.Status == Missing {
				jobs[job] = outcome
			}
		}
	}
	night.Jobs = jobs
	h.Nights = append(slices.DeleteFunc(h.Nights, func(other Night) bool { return other.Name == night.Name }), night)
	slices.SortStableFunc(h.Nights, func(a, b Night) int { return a.Start.Compare(b.Start) })
	h.FormatVersion, h.Nights = artifacts.FormatVersion, h.Nights[max(len(h.Nights)-mostNights, 0):]
}

func (h History) seconds(job string) float64 {
	for _, night := range slices.Backward(h.Nights) {
		if outcome := night.Jobs[job]; outcome.Status == AsExpected {
			return outcome.Seconds
		}
	}
	return 0
}

// Point is a job's outcome in one night.
type Point struct {
	Night string
	Outcome
}

// Trend is a job's outcomes, the oldest first.
type Trend []Point

func (h History) trend(job string) (trend Trend) {
	for _, night := range h.Nights {
		if outcome, ran := night.Jobs[job]; ran {
			trend = append(trend, Point{night.Name, outcome})
		}
	}
	return trend
}

// Rate is how often the bug has appeared.
func (t Trend) Rate() (r rate.Rate) {
	for _, point := range t {
		if point.Counted {
			r.Runs++
		}
		if point.Reproduced {
			r.Reproduced++
		}
	}
	return r
}

// Change is newly fixed, newly broken, flaky or empty. Nights that say nothing about the scenario do not count.
func (t Trend) Change() string {
	tells := func(p Point) bool { return p.Status == AsExpected || p.Status == Unexpected }
	told := slices.DeleteFunc(slices.Clone(t), func(p Point) bool { return !tells(p) })
	told = told[max(len(told)-flakyWindow, 0):]
	// A break and its mending are two turns, and no flake.
	switch turns := len(slices.CompactFunc(slices.Clone(told), func(a, b Point) bool { return a.Status == b.Status })) - 1; {
	case turns > 2:
		return "flaky"
	case turns < 1 || !tells(t[len(t)-1]) || told[len(told)-1].Status == told[len(told)-2].Status:
		return ""
	case told[len(told)-1].Status == AsExpected:
		return "newly fixed"
	}
	return "newly broken"
}
