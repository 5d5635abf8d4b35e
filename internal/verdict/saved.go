package verdict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

// saved is an arm's evidence. A State is nil if it was never saved.
type saved struct {
	plan          scenario.Plan
	files         fs.FS
	arm           string
	record        evidence.Record
	before, after *evidence.State
	// timeline is empty unless the arm was observed.
	timeline timeline
	// history is the workload that the arm answers for. historyGap says why some of it is missing.
	history    []entry
	historyGap error
	// found is what matched before redaction. check is the index there of the check at hand, or -1 if it did not run.
	found evidence.Matches
	check int
}

func (s saved) pointer(file string) string { return path.Join(s.arm, file) }

// pointInto is a pointer to the line of a JSON file that has the last of some keys, each found after the one before.
func (s saved) pointInto(file string, keys ...string) string {
	pointer := s.pointer(file)
	// A file that lacks them is pointed to as a whole.
	_ = logs.EachLine(s.files, pointer, func(number int, line []byte, _ bool) error {
		if len(keys) > 0 && bytes.HasPrefix(bytes.TrimSpace(line), []byte(keys[0])) {
			if keys = keys[1:]; len(keys) == 0 {
				pointer = fmt.Sprintf("%s:%d", pointer, number)
			}
		}
		return nil
	})
	return pointer
}

func load(plan scenario.Plan, files fs.FS, arm string) (saved, error) {
	s := saved{plan: plan, files: files, arm: arm}
	if err := read(s, evidence.RecordFile, &s.record); err != nil {
		return s, err
	}
	for _, err := range []error{read(s, evidence.BeforeFile, &s.before), read(s, evidence.AfterFile, &s.after), read(s, evidence.MatchesFile, &s.found)} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	return s, nil
}

func read[T any](s saved, file string, into *T) error {
	data, err := fs.ReadFile(s.files, s.pointer(file))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.pointer(file), err)
	}
	return nil
}

// loadTimelines reads the events of the given sources, or else of all.
func (s *saved) loadTimelines(only ...string) (err error) {
	if !s.record.Observed {
		return nil
	}
	if s.timeline, err = readTimeline(s.files, s.pointer(evidence.TimelineFile), only...); err != nil {
		return err
	}
	var earlier timeline
	if s.arm == evidence.Recovery {
		earlier, err = readTimeline(s.files, path.Join(evidence.Fault, evidence.TimelineFile), evidence.FromWorkload)
		if err != nil {
			s.historyGap = fmt.Errorf("%w: %w", ErrUnseen, err)
		}
	}
	s.history = slices.Concat(earlier.bySource[evidence.FromWorkload], s.timeline.bySource[evidence.FromWorkload])
	s.history = slices.DeleteFunc(s.history, func(e entry) bool { return e.Operation == nil })
	return nil
}

// uncollected says why a file or a directory of the arm may be incomplete, if it may.
func (s saved) uncollected(file string) error {
	for _, missed := range s.record.Uncollected {
		if strings.HasPrefix(missed, file+": ") {
			return fmt.Errorf("could not collect %s", missed)
		}
	}
	return nil
}
