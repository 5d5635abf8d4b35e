package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

type phase struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// stopwatch splits the time since it was made into phases.
type stopwatch struct {
	last   time.Time
	phases []phase
}

func newStopwatch() *stopwatch { return &stopwatch{last: time.Now()} }

func (s *stopwatch) lap(name string) { s.lapAt(name, time.Now()) }

func (s *stopwatch) lapAt(name string, at time.Time) {
	s.phases, s.last = append(s.phases, phase{name, at.Sub(s.last).Seconds()}), at
}

// figure is an entry of bench.json. Ours and Baseline are medians, in seconds.
type figure struct {
	Name     string  `json:"name"`
	Ours     float64 `json:"ours"`
	Baseline float64 `json:"baseline"`
	Ratio    float64 `json:"ratio"`
	// PeakMB is the most resident memory that relapse had in any of its runs.
	PeakMB float64 `json:"peakMB"`
	// The runs are in the order in which they were made, and each phase has its median.
	OursRuns       []float64 `json:"oursRuns"`
	BaselineRuns   []float64 `json:"baselineRuns"`
	OursPhases     []phase   `json:"oursPhases"`
	BaselinePhases []phase   `json:"baselinePhases"`
}

func newFigure(name string, ours, baseline [][]phase) figure {
	f := figure{Name: name}
	f.OursRuns, f.OursPhases = summarize(ours)
	f.BaselineRuns, f.BaselinePhases = summarize(baseline)
	f.Ours, f.Baseline = median(f.OursRuns), median(f.BaselineRuns)
	f.Ratio = rounded(f.Ours / f.Baseline)
	return f
}

func summarize(runs [][]phase) (totals []float64, phases []phase) {
	byName := map[string][]float64{}
	for _, run := range runs {
		var total float64
		for _, p := range run {
			total, byName[p.Name] = total+p.Seconds, append(byName[p.Name], p.Seconds)
		}
		totals = append(totals, rounded(total))
	}
	for _, p := range runs[0] {
		phases = append(phases, phase{p.Name, median(byName[p.Name])})
	}
	return totals, phases
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return rounded((sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2)
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func (f figure) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: ratio %.3f, and relapse peaks at %.0f MB\n", f.Name, f.Ratio, f.PeakMB)
	way := func(name string, runs []float64, phases []phase) {
		fmt.Fprintf(&text, "  %s: median %.1f s, %.1f to %.1f in %d runs\n", name, median(runs), slices.Min(runs), slices.Max(runs), len(runs))
		for _, p := range phases {
			fmt.Fprintf(&text, "    %6.1f  %s\n", p.Seconds, p.Name)
		}
	}
	way("ours", f.OursRuns, f.OursPhases)
	way("baseline", f.BaselineRuns, f.BaselinePhases)
	return text.String()
}
