package runner

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

func TestEachLineOfAStepHasTheTimeAtWhichItBegan(t *testing.T) {
	var now float64
	times := printTimes{elapsed: func() float64 { return now }}
	for _, write := range []struct {
		at   float64
		text string
	}{{1, "one\ntwo\n"}, {1.01, "three\n"}, {5, "fo"}, {9, "ur\n"}, {90, "five\n"}} {
		now = write.at
		_, _ = io.WriteString(&times, write.text)
	}
	step := evidence.Step{Seconds: 100, Printed: times.all()}
	for i, want := range []time.Duration{1, 1, 1, 5, 90} {
		if at, known := step.PrintedAt(i + 1); !known || at.Sub(step.Start) != want*time.Second {
			t.Errorf("line %d came after %s, want %d s", i+1, at.Sub(step.Start), want)
		}
	}

	for ; now < 3600; now += 0.01 {
		_, _ = io.WriteString(&times, "more\n")
	}
	if count := len(times.all()); count > 700 {
		t.Errorf("an hour of output has %d times", count)
	}
}

func TestAStepsRecordSaysWhenItPrinted(t *testing.T) {
	a := armOf(t, oneFault, fakeNode{exec: func(_ context.Context, cmd clusters.Command) error {
		_, err := io.WriteString(cmd.Stdout, "a line\n")
		return err
	}})
	if err := a.steps(t.Context(), evidence.InTrigger, a.plan.Trigger); err != nil {
		t.Fatal(err)
	}
	if _, known := a.record.Steps[0].PrintedAt(1); !known {
		t.Errorf("got %+v", a.record.Steps[0])
	}
}
