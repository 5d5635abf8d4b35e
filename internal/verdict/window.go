package verdict

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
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

// settling is how long what was under way as a fault ended may still show.
const settling = 3 * time.Second

// signatureWindow is when the signature counts. In the recovery arm the fault is still there as the remedy begins, so
// that is from when the cluster came to rest, or from the remedy's last steps if they only put it to the test.
func signatureWindow(s saved) (window, bool) {
	w, ran := triggerWindow(s.record)
	if s.arm != evidence.Recovery || !ran || s.after == nil {
		return w, ran
	}
	from := cmp.Or(s.record.RestSince, s.after.Time.Add(-evidence.Quiet-settling)).Add(settling)
	if first, found := s.plan.RemedyTest(); found {
		if i := slices.IndexFunc(s.record.Steps, func(step evidence.Step) bool { return step.Number == first.Number }); i >= 0 {
			from = s.record.Steps[i].Start
		}
		if first.Kind == "observe" {
			from = from.Add(settling)
		}
	}
	return window{from, s.after.Time}, true
}

// maxWatch bounds WatchAfterRemedy, since most of a long trigger is spent on other things than the symptom.
const maxWatch = 2 * time.Minute

// WatchAfterRemedy is for how long a recovery arm has to be watched from its rest on: as long as the signature took to
// show in the fault arm. It is zero where the remedy has its own test, or the signature cannot be there after one.
func WatchAfterRemedy(plan scenario.Plan, fault evidence.Record) time.Duration {
	// A Machine is deleted only once, and the invariants want that to have ended.
	deletes := func(check scenario.Check) bool {
		deleting, is := check.(DeletingCheck)
		return is && !scenario.IsRole(deleting.Node)
	}
	if _, tests := plan.RemedyTest(); tests || !recurs(plan) || slices.ContainsFunc(plan.Signature, deletes) {
		return 0
	}
	trigger, _ := triggerWindow(fault)
	return settling + min(trigger.length(), maxWatch)
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
}

// brief rounds a duration for a message.
func brief(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }

// sinceTrigger reaches from the trigger's start to the last look. known is false if either is missing.
func sinceTrigger(s saved) (w window, known bool) {
	w, ran := triggerWindow(s.record)
	if !ran || s.after == nil {
		return window{}, false
	}
	w.to = s.after.Time
	return w, true
}
