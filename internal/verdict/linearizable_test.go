package verdict

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/relapse/relapse/internal/evidence"
)

func numbered(events []evidence.Event) []entry {
	history := make([]entry, len(events))
	for i, event := range events {
		history[i] = entry{event, "timeline", i + 1}
	}
	return history
}

// history is a true history: each operation takes effect at a moment of its own, and overlaps with its neighbours.
func history(key string, length int, random *rand.Rand) []evidence.Event {
	var events []evidence.Event
	var held string
	for i := range length {
		call, end := 10*i-random.IntN(15), 10*i+random.IntN(15)
		if i%2 == 1 {
			events = append(events, get(key, held, call, end))
			continue
		}
		value, outcome, takes := fmt.Sprint(key, "-", i), evidence.Acknowledged, true
		switch random.IntN(10) {
		case 0:
			outcome, takes = evidence.Refused, false
		case 1:
			outcome, takes = evidence.Unknown, random.IntN(2) == 0
		}
		if takes {
			held = value
		}
		events = append(events, put(key, value, call, end, outcome))
	}
	return events
}

// workload has as many operations on each key as three clients make in 15 s.
func workload(keys int) []entry {
	random := rand.New(rand.NewPCG(1, 1))
	var events []evidence.Event
	for key := range keys {
		events = append(events, history(fmt.Sprint("key-", key), 180, random)...)
	}
	return numbered(events)
}

// tangle has no order, which only a search through the subsets of its overlapping writes can show.
// They end after the last state, so that none counts as lost.
func tangle(key string, writes int) []evidence.Event {
	var events []evidence.Event
	for i := range writes {
		events = append(events, put(key, fmt.Sprint(key, i), 0, 100, evidence.Acknowledged))
	}
	return append(events, get(key, "", 101, 102))
}

func TestLinearize(t *testing.T) {
	const acknowledged, refused, unknown = evidence.Acknowledged, evidence.Refused, evidence.Unknown
	failedRead := get("k", "", 3, 4)
	failedRead.Operation.Outcome = unknown
	for _, test := range []struct {
		name    string
		history []evidence.Event
		// line is that of the read at fault, if there is one.
		line int
	}{
		{"a read beside a write", []evidence.Event{put("k", "a", 1, 9, acknowledged), get("k", "", 2, 3), get("k", "a", 4, 5)}, 0},
		{"a read that goes back", []evidence.Event{put("k", "a", 1, 9, acknowledged), get("k", "a", 2, 3), get("k", "", 4, 5)}, 3},
		{"a read from the future", []evidence.Event{get("k", "a", 1, 2), put("k", "a", 3, 4, unknown)}, 1},
		{"a failed read", []evidence.Event{put("k", "a", 1, 2, acknowledged), failedRead}, 0},
		{"an unknown write that lands late", []evidence.Event{put("k", "a", 1, 2, unknown), put("k", "b", 3, 4, acknowledged), get("k", "a", 5, 6)}, 0},
		{"an unknown write that never lands", []evidence.Event{put("k", "a", 1, 2, unknown), get("k", "", 3, 4)}, 0},
		{"a refused write that lands", []evidence.Event{put("k", "a", 1, 2, refused), get("k", "a", 3, 4)}, 2},
		{"another key's value", []evidence.Event{put("k", "a", 1, 2, acknowledged), get("l", "a", 3, 4)}, 2},
	} {
		_, err := linearize(numbered(test.history))
		if shown, _ := errors.AsType[shownAt](err); shown.entry.line != test.line || errors.Is(err, errUndecided) {
			t.Errorf("%s: got %v at line %d, want line %d", test.name, err, shown.entry.line, test.line)
		}
	}
}

func TestATrueHistoryPassesAndAStaleReadIsFound(t *testing.T) {
	seedRapid(t)
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(0, 300).Draw(t, "length")
		events := history("k", length, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		end := 10*length + 20
		events = append(events, put("k", "last", end, end+1, evidence.Acknowledged))
		if _, err := linearize(numbered(events)); err != nil {
			t.Fatal(err)
		}
		events = append(events, get("k", "", end+2, end+3))
		_, err := linearize(numbered(events))
		if shown, _ := errors.AsType[shownAt](err); shown.entry.line != len(events) {
			t.Fatalf("got %v at line %d", err, shown.entry.line)
		}
	})
}

func TestTenTimesTheHistoryTakesTenTimesTheSteps(t *testing.T) {
	short, shortErr := linearize(workload(20))
	long, longErr := linearize(workload(200))
	if err := errors.Join(shortErr, longErr); err != nil || long < 8*short || long > 12*short {
		t.Errorf("%d steps and %d steps, with %v", short, long, err)
	}
}

func TestAHistoryPastTheBudgetIsUndecided(t *testing.T) {
	for name, events := range map[string][]evidence.Event{
		"steps":      tangle("k", maxKeyOperations-1),
		"operations": history("k", 2*maxKeyOperations, rand.New(rand.NewPCG(1, 1))),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := linearize(numbered(events))
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.Is(err, errUndecided) || allocated > 50 {
			t.Errorf("too many %s: got %v, with %d MiB allocated", name, err, allocated)
		}
	}
}

func BenchmarkLinearize(b *testing.B) {
	for _, keys := range []int{40, 400} {
		history := workload(keys)
		b.Run(fmt.Sprint(len(history), "-operations"), func(b *testing.B) {
			for b.Loop() {
				if _, err := linearize(history); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
