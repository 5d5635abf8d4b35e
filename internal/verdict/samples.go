package verdict

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
)

// Samples vouch for a span of time only if there are this many, and no longer gap.
const (
	minSamples = 2
	maxGap     = 8 * time.Second
)

// throughout matches if no sample from the end of the trigger meets an objection, and the samples cover that time.
func throughout(s saved, trigger window, length time.Duration, samples []entry, objection func(entry) string) Check {
	// What has been true for all that time, up to the last look, has outlasted the remedy.
	if remedy, _ := triggerWindow(s.record); s.arm == evidence.Recovery {
		trigger.from = remedy.from
	}
	if trigger.length() < length {
		return Check{
			Status: Absent, Evidence: s.pointer(evidence.RecordFile),
			Detail: fmt.Sprintf("the trigger ended after %s, too soon for this to be true for %s", trigger.length(), length),
		}
	}
	w := lastOf(length, trigger.to)
	samples = w.of(samples)
	gap, previous := time.Duration(0), w.from
	for _, e := range samples {
		if objection := objection(e); objection != "" {
			detail := fmt.Sprintf("%s before the trigger ended, %s", brief(w.to.Sub(e.Time)), objection)
			return Check{Status: Absent, Detail: detail, Evidence: e.pointer()}
		}
		gap, previous = max(gap, e.Time.Sub(previous)), e.Time
	}
	check := Check{Status: NotChecked, Evidence: s.pointer(evidence.TimelineFile)}
	switch gap = max(gap, w.to.Sub(previous)); {
	case len(samples) < minSamples:
		check.Detail = fmt.Sprintf("the last %s of the trigger have too few samples: %d", length, len(samples))
	case gap > maxGap:
		check.Detail = fmt.Sprintf("the samples in the last %s of the trigger leave a gap of %s", length, brief(gap))
	default:
		check.Status, check.Evidence = Matched, samples[len(samples)-1].pointer()
		check.Detail = fmt.Sprintf("all %d samples in the last %s of the trigger agree", len(samples), length)
	}
	return check
}
