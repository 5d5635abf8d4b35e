package steps

import (
	"cmp"
	"context"
	"testing"
)

func TestTextReachesAStepAsItWasTyped(t *testing.T) {
	type typed struct{ A, B, C string }
	var got typed
	note := CustomStep[typed]{Run: func(_ context.Context, _ CustomNode, with typed) error { got = with; return nil }}
	step, err := note.bind("{a: off, b: 1.30, c: 0644}")
	if err != nil || step.Run(t.Context(), CustomNode{}) != nil || got != (typed{"off", "1.30", "0644"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

var errDrainRegistered = RegisterCustom("drain", CustomStep[struct{}]{Run: func(context.Context, CustomNode, struct{}) error { return nil }})

func TestAProgramsStepMayHaveTheNameOfOneOfOurs(t *testing.T) {
	if err := cmp.Or(errDrainRegistered, parsed(t, "custom: {name: drain, node: cp-0}").Action.(Custom).Available()); err != nil {
		t.Error(err)
	}
	if ours := parsed(t, "drain: {node: cp-0}").Action; ours != (Drain{"cp-0"}) {
		t.Errorf("got %#v", ours)
	}
}
