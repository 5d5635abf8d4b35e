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
