package verdict

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

// maxFound bounds the lines that are noted of one file. Later ones are matched as they were saved.
const maxFound = 100_000

// Matcher tries a plan's patterns on an arm's files before they are redacted. It is safe for concurrent use.
type Matcher struct {
	plan scenario.Plan
	mu   sync.Mutex
	all  evidence.Matches
}

// NewMatcher returns one for one arm.
func NewMatcher(plan scenario.Plan) *Matcher {
	m := &Matcher{plan: plan}
	for range plan.Checks() {
		m.all = append(m.all, map[string]evidence.Found{})
	}
	return m
}

// Matches returns what has been found in the files that have been closed.
func (m *Matcher) Matches() (all evidence.Matches) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, files := range m.all {
		all = append(all, maps.Clone(files))
	}
	return all
}

// reader is a check that matches lines. It gives its pattern and the file's format, or nil for a file that is not its own.
type reader interface {
	reads(file string) (*regexp.Regexp, logs.Parser)
}

func isAt(pattern, file string) bool {
	is, _ := path.Match(pattern, file)
	return is
}

func wholeLine(line string) (time.Time, string, bool) { return time.Time{}, line, true }

// Search returns a writer for each check that reads the file of this name. Each takes the file's whole content.
func (m *Matcher) Search(file string) (searches []io.WriteCloser) {
	for i, check := range m.plan.Checks() {
		reader, reads := check.(reader)
		if !reads {
			continue
		}
		pattern, parse := reader.reads(file)
		if pattern == nil {
			continue
		}
		var found evidence.Found
		searches = append(searches, onClose{logs.NewSplitter(func(number int, line []byte, _ bool) error {
			if _, message, ok := parse(string(line)); ok && !found.More && pattern.MatchString(message) {
				found.Lines = append(found.Lines, number)
				found.More = len(found.Lines) == maxFound
			}
			return nil
		}), func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.all[i][file] = found
		}})
	}
	return searches
}

type onClose struct {
	io.WriteCloser
	then func()
}

func (o onClose) Close() error {
	defer o.then()
	return o.WriteCloser.Close()
}

// matches reports whether a line of a file matched the pattern of the check at hand before it was redacted. Where the
// run did not note that, as for a pattern that has been edited since, the saved text decides.
func (s saved) matches(pattern *regexp.Regexp, file string, number int, text string) bool {
	if s.check >= 0 && s.check < len(s.found) {
		found, searched := s.found[s.check][strings.TrimPrefix(file, s.arm+"/")]
		if at, listed := slices.BinarySearch(found.Lines, number); searched && (!found.More || at < len(found.Lines)) {
			return listed
		}
	}
	return pattern.MatchString(text)
}

var errMatched = errors.New("a line matches")

// search looks for the first message of a file that matches. It fills in the Detail and the Evidence of one that does,
// and offers the others to near. message gives false for a line that does not count.
func (s saved) search(check *Check, file string, near *nearest, message func(line string) (string, bool)) (found bool, err error) {
	which := ""
	if name, below := strings.CutPrefix(file, check.Evidence+"/"); below {
		which = " of " + name
	}
	err = logs.EachLine(s.files, file, func(number int, line []byte, _ bool) error {
		if text, counts := message(string(line)); counts && s.matches(near.pattern, file, number, text) {
			check.Detail, check.Evidence = text, fmt.Sprintf("%s:%d", file, number)
			return errMatched
		} else if counts {
			near.offer(strconv.Itoa(number)+which, text)
		}
		return nil
	})
	if errors.Is(err, errMatched) {
		return true, nil
	}
	return false, err
}

func anyLine(line string) (string, bool) { return line, true }

func matchedIf(is bool) Status { return map[bool]Status{true: Matched, false: Absent}[is] }
