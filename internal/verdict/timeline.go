package verdict

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
)

// entry is an event, without its message, and where it stands.
type entry struct {
	evidence.Event
	file string
	line int
}

func (e entry) pointer() string { return fmt.Sprintf("%s:%d", e.file, e.line) }

// timeline holds the samples and changes of each source, in the order of their times.
type timeline struct {
	bySource map[string][]entry
	// last is the time of the latest event.
	last time.Time
}

// readTimeline reads the events of the given sources, or else of all.
func readTimeline(files fs.FS, name string, only ...string) (timeline, error) {
	t := timeline{bySource: map[string][]entry{}}
	err := logs.EachLine(files, name, func(number int, line []byte, ended bool) error {
		// Decoding is most of the cost, and Converged is called over and over beside a running cluster.
		if len(only) > 0 && !slices.ContainsFunc(only, func(source string) bool { return bytes.Contains(line, []byte(`"`+source+`"`)) }) {
			return nil
		}
		e := entry{file: name, line: number}
		if err := json.Unmarshal(line, &e.Event); err != nil {
			// The run was killed, or is still writing.
			if !ended {
				return nil
			}
			return fmt.Errorf("%s: %w", e.pointer(), err)
		}
		if e.Time.After(t.last) {
			t.last = e.Time
		}
		if e.Source != evidence.FromRunner && e.Source != evidence.FromJournal {
			e.Message = ""
			t.bySource[e.Source] = append(t.bySource[e.Source], e)
		}
		return nil
	})
	for _, entries := range t.bySource {
		slices.SortStableFunc(entries, func(a, b entry) int { return a.Time.Compare(b.Time) })
	}
	return t, err
}

// where returns the events of a source that keep accepts.
func (t timeline) where(source string, keep func(entry) bool) []entry {
	var kept []entry
	for _, e := range t.bySource[source] {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

// changes returns what the runtime of a node did. What already ran is among it, so a node without any was not watched.
func (t timeline) changes(node string) []entry {
	return t.where(evidence.FromCRI, func(e entry) bool { return e.Node == node && (e.Container != nil || e.Sandbox != nil) })
}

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
