package main

import (
	"slices"
	"testing"
)

func TestAFigureIsTheRatioOfMedianTotals(t *testing.T) {
	run := func(boot, pod float64) []phase { return []phase{{"boot", boot}, {"pod", pod}} }
	f := newFigure("ready", [][]phase{run(1, 9), run(50, 50), run(2, 4)}, [][]phase{run(30, 0), run(40, 10)})
	if f.Ours != 10 || f.Baseline != 40 || f.Ratio != 0.25 || !slices.Equal(f.OursRuns, []float64{10, 100, 6}) || !slices.Equal(f.OursPhases, run(2, 9)) {
		t.Errorf("got %+v", f)
	}
}
