package evidence

import (
	"slices"
	"sort"
	"time"
)

// Printed says that a step printed this line, and those up to the next Printed, so many seconds after its start.
type Printed struct {
	Line    int     `json:"line"`
	Seconds float64 `json:"seconds"`
}

// PrintedAt is when a line of the step's log came. If that is not known, it is when the step ended.
func (s Step) PrintedAt(line int) (at time.Time, known bool) {
	seconds := s.Seconds
	later := sort.Search(len(s.Printed), func(i int) bool { return s.Printed[i].Line > line })
	if later > 0 {
		seconds = s.Printed[later-1].Seconds
	}
	return s.Start.Add(time.Duration(seconds * float64(time.Second))), later > 0
}

// EarlierLines is how many lines of the step's log came before its last attempt.
func (s Step) EarlierLines() int { return slices.Max(append([]int{0}, s.RetriedAt...)) }
