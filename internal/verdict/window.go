package verdict

import (
	"math"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
)

// window is a span of time that includes both of its ends.
type window struct{ from, to time.Time }

func lastOf(length time.Duration, to time.Time) window { return window{to.Add(-length), to} }

func (w window) has(t time.Time) bool { return !t.Before(w.from) && !t.After(w.to) }

func (w window) length() time.Duration { return w.to.Sub(w.from) }

// overlap is not positive if the two have no time in common.
func (w window) overlap(other window) time.Duration {
	return min(w.length(), other.length(), w.to.Sub(other.from), other.to.Sub(w.from))
}

// of returns the part of a sorted list that lies in the window.
func (w window) of(entries []entry) []entry {
	byTime := func(e entry, t time.Time) int { return e.Time.Compare(t) }
	first, _ := slices.BinarySearchFunc(entries, w.from, byTime)
	count, _ := slices.BinarySearchFunc(entries[first:], w.to.Add(time.Nanosecond), byTime)
	return entries[first : first+count]
}

// triggerWindow does not go by the order of the steps, since those of a fault may run beside the trigger.
// In the recovery arm the remedy takes the trigger's place.
func triggerWindow(record evidence.Record) (w window, ran bool) {
	for _, step := range record.Steps {
		if step.Section != evidence.InTrigger && step.Section != evidence.InRemedy {
			continue
		}
		if !ran || step.Start.Before(w.from) {
			w.from = step.Start
		}
		if end := step.Start.Add(duration(step.Seconds)); !ran || end.After(w.to) {
			w.to = end
		}
		ran = true
	}
	return w, ran
}

// signatureWindow is when the signature counts. In the recovery arm the fault is still there as the remedy begins, so
// that is from the step on which the remedy takes up the trigger again, or else the quiet time before the last look.
func signatureWindow(s saved) (window, bool) {
	w, ran := triggerWindow(s.record)
	if s.arm != evidence.Recovery || !ran || s.after == nil {
		return w, ran
	}
	from := s.after.Time.Add(-evidence.Quiet)
	if again, ok := s.plan.TriggerAgain(); ok {
		if i := slices.IndexFunc(s.record.Steps, func(step evidence.Step) bool { return step.Number == again.Number }); i >= 0 {
			from = s.record.Steps[i].Start
		}
	}
	return window{from, s.after.Time}, true
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
}

// brief rounds a duration for a message.
func brief(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
