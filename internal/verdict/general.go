package verdict

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

func fileSignature(want scenario.FileCheck, s saved) Check {
	file := evidence.FileOf(want.Node, want.Path)
	check := Check{Status: Absent, Evidence: s.pointInto(evidence.RecordFile, strconv.Quote(file))}
	switch exists, looked := s.record.Files[file]; {
	case !looked:
		check.Status, check.Detail = NotChecked, "the run did not look at it"
		return check
	case exists.Error != "":
		check.Status, check.Detail = NotChecked, exists.Error
		return check
	case !exists.Value || want.Matches == nil:
		if check.Detail = map[bool]string{true: "it exists", false: "it does not exist"}[exists.Value]; exists.Value == want.Exists {
			check.Status = Matched
		}
		return check
	}

	onHit, onMiss, near := Matched, Absent, nearTo(want.Matches)
	if want.Never {
		onHit, onMiss = Absent, Matched
	}
	check = Check{Status: onMiss, Detail: "no line matches", Evidence: s.pointer(file)}
	err := logs.EachLine(s.files, s.pointer(file), func(number int, line []byte, _ bool) error {
		if s.matches(want.Matches, s.pointer(file), number, string(line)) {
			check = Check{Status: onHit, Detail: string(line), Evidence: fmt.Sprintf("%s:%d", check.Evidence, number)}
			return errMatched
		}
		near.offer(strconv.Itoa(number), string(line))
		return nil
	})
	if err == nil {
		err = s.uncollected(file)
	}
	if err != nil && !errors.Is(err, errMatched) {
		check.Status, check.Detail = NotChecked, err.Error()
	} else if err == nil && !want.Never {
		check.Nearest = near.lines()
	}
	return check
}

func fieldSignature(want scenario.FieldCheck, trigger window, s saved) Check {
	samples := s.timeline.where(evidence.FromFields, func(e entry) bool { return e.Field != nil && e.Field.Subject == want.Subject() })
	equal := func(e entry) bool { return e.Field.Value == want.Equals }
	// The samples that were taken for this very check were compared before redaction.
	if own := slices.DeleteFunc(slices.Clone(samples), func(e entry) bool { return e.Field.Check != s.check+1 }); s.check >= 0 && len(own) > 0 {
		samples, equal = own, func(e entry) bool { return e.Field.Equal }
	}
	return throughout(s, trigger, want.For, samples, func(e entry) string {
		if !equal(e) {
			return fmt.Sprintf("it was %.200q", e.Field.Value)
		}
		return ""
	})
}

func crashLoopSignature(want scenario.CrashLoopCheck, trigger window, s saved) Check {
	exits, err := containerExits(want.Log, trigger, s)
	if want.Service != "" {
		exits, err = serviceExits(want.Log, trigger, s)
	}
	check := Check{Status: Absent, Detail: fmt.Sprintf("it exited %d times while the trigger ran", len(exits)), Evidence: s.pointer(evidence.TimelineFile)}
	if len(exits) > 0 {
		check.Evidence = exits[len(exits)-1]
	}
	if len(exits) >= want.Times {
		check.Status = Matched
	} else if err != nil {
		check.Status, check.Detail = NotChecked, err.Error()
	}
	return check
}

// containerExits returns a pointer to each. It counts one pod's, since several that each exit once are in no loop.
func containerExits(of scenario.Log, trigger window, s saved) (most []string, err error) {
	changes := s.timeline.changes(of.Node)
	if len(changes) == 0 {
		return nil, fmt.Errorf("the runtime of %s was not watched", of.Node)
	}
	byPod := map[string][]string{}
	for _, e := range trigger.of(changes) {
		if c := e.Container; c != nil && c.ExitCode != nil && c.Name == of.Container {
			if byPod[c.Pod] = append(byPod[c.Pod], e.pointer()); len(byPod[c.Pod]) > len(most) {
				most = byPod[c.Pod]
			}
		}
	}
	return most, nil
}

// serviceExits goes by systemd's own account, which has a line for each time that it starts a service again.
func serviceExits(of scenario.Log, trigger window, s saved) (exits []string, err error) {
	file, parse := "nodes/"+of.Node+"/journal.log", logs.Journal("systemd")
	restart := restartOf(of.Service)
	err = logs.EachLine(s.files, s.pointer(file), func(number int, line []byte, _ bool) error {
		if stamp, message, ok := parse(string(line)); ok && trigger.has(stamp) && s.matches(restart, s.pointer(file), number, message) {
			exits = append(exits, fmt.Sprintf("%s:%d", s.pointer(file), number))
		}
		return nil
	})
	return exits, errors.Join(err, s.uncollected(file))
}

func restartOf(service string) *regexp.Regexp {
	return regexp.MustCompile("^" + regexp.QuoteMeta(service) + `\.service: Scheduled restart job`)
}
