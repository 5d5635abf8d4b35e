package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"

	"k8s.io/utils/ptr"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "log", Fields: "[node] [service] [container] [manager] matches [never=false]",
		Doc: "A matching line was written during the trigger or, with `never`, none was. It takes `node` with `service` or `container`, or else `manager`.",
	}, func(a scenario.Args) LogCheck {
		return LogCheck{a.Log(), a.Required("matches").Pattern(), a.Optional("never").Boolean()}
	})
}

type LogCheck struct {
	scenario.Log
	Matches *regexp.Regexp
	// Never wants no such line.
	Never bool
}

func (c LogCheck) String() string {
	return fmt.Sprintf("%s logs %s line matching %s", c.Writer(), scenario.Either(c.Never, "no", "a"), scenario.QuotePattern(c.Matches))
}

func (c LogCheck) MatchesNothing() bool { return c.Never }

func (LogCheck) traits() traits { return traits{needsLogs: true} }

func (c LogCheck) reads(file string) (*regexp.Regexp, logs.Parser) {
	switch {
	case c.Service == "" && isAt("nodes/*/pods/*/"+c.Container+"/*.log*", file):
		return c.Matches, logs.Container()
	case c.Service != "" && isAt("nodes/*/"+c.Service+".log", file):
		return c.Matches, logs.Journal("")
	case c.Service != "" && isAt("nodes/*/journal.log", file):
		return c.Matches, logs.Journal(c.Service)
	}
	return nil, nil
}

// logSource is where an arm's directory keeps a Log.
type logSource struct {
	// root is what was collected as one: a file, or a directory of them.
	root  string
	files []string
	// format makes the parser of one file.
	format func() logs.Parser
}

func findLog(log scenario.Log, s saved) (logSource, error) {
	node := path.Join("nodes", log.Node)
	if log.Service == "" {
		source := logSource{root: path.Join(node, "pods"), format: logs.Container}
		_, err := fs.Stat(s.files, s.pointer(source.root))
		if err == nil {
			source.files, err = fs.Glob(s.files, path.Join(s.pointer(source.root), "*", log.Container, "*.log*"))
		}
		return source, err
	}
	// A collection that failed leaves an empty file.
	for _, file := range []struct{ name, identifier string }{{log.Service, ""}, {"journal", log.Service}} {
		root := path.Join(node, file.name+".log")
		if info, err := fs.Stat(s.files, s.pointer(root)); err == nil && info.Size() > 0 {
			return logSource{root, []string{s.pointer(root)}, func() logs.Parser { return logs.Journal(file.identifier) }}, nil
		}
	}
	return logSource{root: node}, errors.New("it has no journal")
}

// judgeAnywhere is for a manager of a cluster that manages itself, whose pods may have run on any node.
func (want LogCheck) judgeAnywhere(s saved, trigger window) Check {
	check := Check{Status: NotChecked, Detail: "no node has a log of it", Evidence: s.pointer("nodes")}
	var unread *Check
	for _, want.Node = range s.plan.Cluster.NodeNames() {
		source, _ := findLog(want.Log, s)
		if len(source.files) == 0 && containersIn(trigger, want.Log, s) == 0 {
			continue
		}
		switch on := want.judge(s, trigger); on.Status {
		case matchedIf(!want.Never):
			return on
		case NotChecked:
			unread = &on
		default:
			check = on
		}
	}
	return ptr.Deref(unread, check)
}

func (want LogCheck) judge(s saved, trigger window) Check {
	if want.Node == release.Management && s.plan.Cluster.SelfHosted {
		return want.judgeAnywhere(s, trigger)
	}
	source, err := findLog(want.Log, s)
	check := Check{Status: NotChecked, Evidence: s.pointer(source.root)}
	if err != nil {
		check.Detail = fmt.Sprintf("the logs of %s were not collected: %v", want.Node, err)
		return check
	}
	near, incomplete := nearTo(want.Matches), s.uncollected(source.root)
	if want.Service == "" && incomplete == nil {
		incomplete = dropped(want.Container, source, trigger, s)
	}
	// A container that printed nothing still has its file. A service shows only in its lines.
	exists, count := want.Service == "" && len(source.files) > 0, 0
	for _, file := range source.files {
		parse := source.format()
		found, err := s.search(&check, file, near, func(line string) (string, bool) {
			stamp, message, ok := parse(line)
			if exists, ok = exists || ok, ok && trigger.has(stamp); ok {
				count++
			}
			return message, ok
		})
		if found {
			check.Status = matchedIf(!want.Never)
			return check
		}
		if err != nil {
			incomplete = fmt.Errorf("%s: %w", file, err)
		}
	}
	switch {
	case incomplete != nil:
		check.Detail = incomplete.Error()
	case want.Service == "" && containersIn(trigger, want.Log, s) > len(source.files):
		check.Detail = fmt.Sprintf("the kubelet on %s has removed the log of an earlier %s container", want.Node, want.Container)
	case !exists:
		check.Detail = fmt.Sprintf("%s has no log of %s", want.Node, cmp.Or(want.Service, want.Container))
		if !want.Never {
			check.Status = Absent
		}
	default:
		check.Status, check.Detail = matchedIf(want.Never), fmt.Sprintf("none of the %d lines written while the trigger ran matches", count)
		if !want.Never {
			check.Nearest = near.lines()
		}
	}
	return check
}

// dropped says so if lines that a container wrote in the window may have been dropped.
func dropped(container string, source logSource, w window, s saved) error {
	var all []evidence.Dropped
	if err := read(s, path.Join(source.root, evidence.DroppedFile), &all); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, lost := range all {
		if lost.Container == container && lost.Until.After(w.from) {
			return fmt.Errorf("%s wrote so much that %d MiB of its log were dropped", container, lost.Bytes>>20)
		}
	}
	return nil
}

// containersIn counts those of a Log that ran at some time in the window.
func containersIn(w window, log scenario.Log, s saved) int {
	ran, over := map[string]bool{}, map[string]bool{}
	for _, e := range s.timeline.changes(log.Node) {
		switch c := e.Container; {
		case c == nil || c.Name != log.Container:
		case c.ExitCode == nil && !e.Time.After(w.to):
			ran[c.ID] = true
		case c.ExitCode != nil && e.Time.Before(w.from):
			over[c.ID] = true
		}
	}
	maps.DeleteFunc(ran, func(id string, _ bool) bool { return over[id] })
	return len(ran)
}
