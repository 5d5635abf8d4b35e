package custom

import (
	"context"
	"testing"
)

func TestTextReachesAStepAsItWasTyped(t *testing.T) {
	type typed struct{ A, B, C string }
	var got typed
	t.Cleanup(func() { delete(registry, "note") })
	if err := Register("note", Step[typed]{Run: func(_ context.Context, _ Node, with typed) error { got = with; return nil }}); err != nil {
		t.Fatal(err)
	}
	step, err := Bind("note", "{a: off, b: 1.30, c: 0644}", false)
	if err != nil || step.Run(t.Context(), Node{}) != nil || got != (typed{"off", "1.30", "0644"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
