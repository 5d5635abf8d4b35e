package verdict

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "crashLoop", Fields: "node [service] [container] [times=3]",
		Doc: "During the trigger, systemd started the `service` again, or one pod's `container` exited, at least that often. Any exit counts, also one with 0 or one that a step caused.",
	}, func(a scenario.Args) CrashLoopCheck {
		return CrashLoopCheck{a.Log(), a.Optional("times").Integer(3, 2, scenario.MaxTimes)}
	})
}

type CrashLoopCheck struct {
	scenario.Log
	Times int
}

func (c CrashLoopCheck) String() string {
	return fmt.Sprintf("%s exits at least %d times", c.Writer(), c.Times)
}

func (CrashLoopCheck) traits() traits { return traits{needsLogs: true} }

func (c CrashLoopCheck) reads(file string) (*regexp.Regexp, logs.Parser) {
	if c.Service != "" && isAt("nodes/*/journal.log", file) {
		return restartOf(c.Service), logs.Journal("systemd")
	}
	return nil, nil
}

func (want CrashLoopCheck) judge(s saved, trigger window) Check {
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
