package difference

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/relapse/relapse/internal/verdict"
)

// Change is a file or an object that is not the same at the end of both arms.
type Change struct {
	Name string
	// Control and Fault are where each arm has it. One that lacks it has no File.
	Control, Fault verdict.Place
	// Lost are the lines or fields that only the control has, and Gained those that only the fault arm has.
	Lost, Gained []string
	// More counts the lines that those have no room for.
	More int
}

// document is a file or an object, as lines without times and ids.
type document struct {
	place verdict.Place
	lines []string
}

const mostChanges, mostChangedLines = 60, 12

// changes has what only the fault arm has first, then what only the control has, and then what both have.
func changes(control, fault map[string]document) (found []Change) {
	both := maps.Clone(control)
	maps.Copy(both, fault)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		c, f := control[name], fault[name]
		change := Change{Name: name, Control: c.place, Fault: f.place}
		if change.rank() == inBoth {
			lost, gained := without(c.lines, f.lines), without(f.lines, c.lines)
			if len(lost)+len(gained) == 0 {
				continue
			}
			change.Lost, change.Gained = few(lost), few(gained)
			change.More = len(lost) + len(gained) - len(change.Lost) - len(change.Gained)
		}
		found = append(found, change)
	}
	slices.SortStableFunc(found, func(a, b Change) int { return cmp.Compare(a.rank(), b.rank()) })
	return found
}

const (
	inFault = iota
	inControl
	inBoth
)

func (c Change) rank() int {
	switch {
	case c.Control.File == "":
		return inFault
	case c.Fault.File == "":
		return inControl
	}
	return inBoth
}

// without ignores the order of lines, which keeps it linear where a diff is quadratic.
func without(lines, others []string) (left []string) {
	count := map[string]int{}
	for _, line := range others {
		count[line]++
	}
	for _, line := range lines {
		if count[line]--; count[line] < 0 {
			left = append(left, line)
		}
	}
	return left
}

// telling finds the lines that most often explain a difference: a condition, an image or a flag.
var telling = regexp.MustCompile(`conditions\[|image: |- --|: --`)

func few(lines []string) (kept []string) {
	others := slices.DeleteFunc(slices.Clone(lines), telling.MatchString)
	lines = append(slices.DeleteFunc(lines, func(line string) bool { return !telling.MatchString(line) }), others...)
	for _, line := range lines[:min(len(lines), mostChangedLines)] {
		kept = append(kept, abridge(line))
	}
	return kept
}
