package verdict

import (
	"regexp"
	"testing"
	"testing/fstest"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func TestGeneralChecksMatchMissOrSayThatTheyCannotTell(t *testing.T) {
	start := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	const restart = " host systemd[1]: kubelet.service: Scheduled restart job, restart counter is at 1.\n"
	s := saved{
		arm: evidence.Fault, timeline: timeline{bySource: map[string][]entry{}},
		record: evidence.Record{
			Steps: []evidence.Step{
				{ID: "exits", Section: evidence.InTrigger, Start: start, Seconds: 30, Error: "exit status 3", ExitCode: new(3)},
				{ID: "hangs", Error: "deadline"}, {ID: "succeeds"},
			},
			Files: map[string]evidence.Probe[bool]{"files/cp-0/there": {Value: true}, "files/cp-0/lost": {Value: true}, "files/cp-0/gone": {}, "files/cp-1/there": {Error: "down"}},
		},
		files: fstest.MapFS{
			"fault/files/cp-0/there": {Data: []byte("one\ntwo\n")},
			// The first is from before the trigger, and the last only quotes systemd.
			"fault/nodes/cp-0/journal.log": {Data: []byte("2026-01-02T02:59:00Z" + restart + "2026-01-02T03:00:01Z" + restart + "2026-01-02T03:00:02Z" + restart +
				"2026-01-02T03:00:03Z host bash[7]: kubelet.service: Scheduled restart job\n")},
		},
	}
	add := func(e evidence.Event) {
		s.timeline.bySource[e.Source] = append(s.timeline.bySource[e.Source], entry{Event: e})
	}
	for i, pod := range []string{"a", "b", "a"} {
		add(evidence.Event{Time: at(i), Source: evidence.FromCRI, Node: "cp-0", Container: &evidence.ContainerChange{Name: "dns", Pod: pod, ExitCode: new(1)}})
	}
	field := func(path, equals string, seconds int) FieldCheck {
		return FieldCheck{FieldCondition: scenario.FieldCondition{Node: "cp-0", Path: path, Equals: equals}, For: time.Duration(seconds) * time.Second}
	}
	for second := 0; second <= 30; second += 2 {
		value := map[bool]string{true: "old", false: "new"}[second < 15]
		add(evidence.Event{Time: at(second), Source: evidence.FromFields, Field: &evidence.FieldSample{Subject: field(".a", "", 0).Subject(), Value: value}})
	}
	file := func(node, path string, exists bool, pattern string, never bool) FileCheck {
		check := FileCheck{Node: node, Path: path, Exists: exists, Never: never}
		if pattern != "" {
			check.Matches = regexp.MustCompile(pattern)
		}
		return check
	}
	loop := func(node, service, container string, times int) CrashLoopCheck {
		return CrashLoopCheck{Log: scenario.Log{Node: node, Service: service, Container: container}, Times: times}
	}
	exits := func(id string, code int) StepCheck { return StepCheck{ID: id, ExitCode: &code} }

	for want, checks := range map[Status][]scenario.Check{
		Matched: {
			exits("exits", 3), exits("succeeds", 0), field(".a", "new", 10), loop("cp-0", "kubelet", "", 2), loop("cp-0", "", "dns", 2),
			file("cp-0", "/there", true, "", false), file("cp-0", "/gone", false, "", false), file("cp-0", "/there", true, "^two", false), file("cp-0", "/there", true, "three", true),
		},
		Absent: {
			exits("exits", 1), exits("exits", 0), exits("hangs", 0), exits("hangs", 1), exits("succeeds", 3), field(".a", "new", 20), loop("cp-0", "kubelet", "", 3), loop("cp-0", "", "dns", 3),
			file("cp-0", "/there", false, "", false), file("cp-0", "/there", true, "three", false), file("cp-0", "/there", true, "two", true), file("cp-0", "/gone", true, "three", true),
		},
		NotChecked: {
			field(".b", "", 10), loop("cp-1", "kubelet", "", 2), loop("cp-1", "", "dns", 2),
			file("cp-0", "/other", false, "", false), file("cp-1", "/there", false, "", false), file("cp-0", "/lost", true, "one", true),
		},
	} {
		for _, check := range checks {
			if got := signatureCheck(check, s); got.Status != want {
				t.Errorf("%s: got %s (%s), want %s", check, got.Status, got.Detail, want)
			}
		}
	}
}
