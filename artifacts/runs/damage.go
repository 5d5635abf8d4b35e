package runs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/verdict"
)

// inspect finds the files that are not as the run left them. Judged as they are, they could hide what went wrong.
func (r *Run) inspect() {
	for _, arm := range r.Saved.Arms {
		switch {
		case arm.Seal != "":
			r.Damage = append(r.Damage, artifacts.Verify(r.Files, arm.Name, arm.Seal)...)
		case arm.Verdict != verdict.Skipped && arm.Verdict != verdict.Environment:
			r.Damage = append(r.Damage, r.cutShort(arm.Name)...)
		}
	}
}

// damageOf is the damage to what an arm is judged by. Recovery answers for the fault arm's workload too.
func (r *Run) damageOf(arm verdict.Arm) []artifacts.Damage {
	borrowed := []string{path.Join(evidence.Fault, evidence.TimelineFile), path.Join(evidence.Fault, artifacts.SealFile)}
	return slices.DeleteFunc(slices.Clone(r.Damage), func(d artifacts.Damage) bool {
		top, _, _ := strings.Cut(d.File, "/")
		return top != arm.Name && (arm.Name != evidence.Recovery || arm.Verdict == verdict.Skipped || !slices.Contains(borrowed, d.File))
	})
}

// describe names the first few files, since a directory that is gone may have had thousands.
func describe(damage []artifacts.Damage) string {
	const most = 5
	var parts []string
	for _, d := range damage[:min(len(damage), most)] {
		parts = append(parts, d.String())
	}
	if len(damage) > most {
		parts = append(parts, fmt.Sprintf("and %d more files", len(damage)-most))
	}
	return strings.Join(parts, "; ")
}

// cutShort looks at a finished arm that has no seal, for the two files whose ends can be told.
func (r *Run) cutShort(arm string) (damage []artifacts.Damage) {
	record, err := r.Record(arm)
	if err != nil {
		return nil // Judging tells of that.
	}
	if name := path.Join(arm, evidence.TimelineFile); record.Observed && r.timelineIsCut(arm) {
		damage = append(damage, artifacts.Damage{File: name, Problem: "was cut short"})
	}
	uncollected := slices.ContainsFunc(record.Uncollected, func(missed string) bool { return strings.HasPrefix(missed, evidence.EventsFile+": ") })
	if name := path.Join(arm, evidence.EventsFile); !uncollected && r.listIsCut(name) {
		damage = append(damage, artifacts.Damage{File: name, Problem: "was cut short"})
	}
	return damage
}

// timelineIsCut relies on the runner, which notes that it collects the evidence after it has taken its last look.
func (r *Run) timelineIsCut(arm string) bool {
	var after struct{ Time time.Time }
	if data, err := readBounded(r.Files, path.Join(arm, evidence.AfterFile)); err == nil {
		_ = json.Unmarshal(data, &after) // Without the time, any note will do.
	}
	torn, noted := false, false
	err := logs.EachLine(r.Files, path.Join(arm, evidence.TimelineFile), func(_ int, line []byte, ended bool) error {
		var event evidence.Event
		if torn = !ended; bytes.Contains(line, []byte(`"`+evidence.FromRunner+`"`)) && json.Unmarshal(line, &event) == nil {
			noted = noted || event.Source == evidence.FromRunner && !event.Time.Before(after.Time)
		}
		return nil
	})
	return errors.Is(err, fs.ErrNotExist) || err == nil && (torn || !noted)
}

// listIsCut relies on kubectl, which prints a list's kind after its items.
func (r *Run) listIsCut(name string) bool {
	begun, whole := false, false
	err := logs.EachLine(r.Files, name, func(_ int, line []byte, _ bool) error {
		begun, whole = true, whole || bytes.HasPrefix(line, []byte("kind: "))
		return nil
	})
	return err == nil && begun && !whole
}
