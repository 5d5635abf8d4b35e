package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxShown is how many of a file's mistakes an error lists.
	maxShown = 20
	// maxCounted ends the search, since wording a mistake may compare a name with thousands of others.
	maxCounted = 200
)

type mistake struct {
	line  int
	cause string
}

// mistakes is the error of a file that is refused.
type mistakes struct {
	file string
	// found is in the order of discovery.
	found []mistake
	// cases has each mistake, with the first case that it showed in if it depends on one.
	cases map[mistake]string
}

// add drops a repeat, such as one in an anchor that is used twice or in a step that several cases share.
func (m *mistakes) add(found mistake, inCase string) {
	if _, repeated := m.cases[found]; !repeated && !m.full() {
		m.cases[found], m.found = inCase, append(m.found, found)
	}
}

func (m *mistakes) full() bool { return len(m.found) >= maxCounted }

func (m *mistakes) Error() string {
	sorted := slices.SortedStableFunc(slices.Values(m.found), func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	lines := Each(sorted[:min(len(sorted), maxShown)], func(found mistake) string {
		return fmt.Sprintf("%s:%d: %s%s", m.file, found.line, Either(m.cases[found] == "", "", "case "+m.cases[found]+": "), found.cause)
	})
	if more := len(sorted) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %s%s", m.file, Either(m.full(), "at least ", ""), Plural(int64(more), "more mistake")))
	}
	return strings.Join(lines, "\n")
}
