package report

import (
	"slices"

	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/verdict"
)

const (
	// citedBudget is for one set of cited lines and their neighbours.
	citedBudget = 2 << 20
	// around is how many lines go with a cited one on each side.
	around = 8
)

// citations are lines that the page links to, and so has to have however long their files are.
type citations struct {
	// lines are sorted, and by file. A file that is cited as a whole has none.
	lines map[string][]int
	room  budget
}

func cite(places []verdict.Place) *citations {
	c := &citations{map[string][]int{}, citedBudget}
	for _, place := range places {
		lines := c.lines[place.File]
		if i, known := slices.BinarySearch(lines, place.Line); place.Line > 0 && !known {
			lines = slices.Insert(lines, i, place.Line)
		}
		c.lines[place.File] = lines
	}
	return c
}

func placesOfChecks(run *runs.Run) (places []verdict.Place) {
	for _, arm := range run.Result.Arms {
		for _, check := range arm.Checks {
			places = append(places, check.Place())
			for _, nearest := range check.Nearest {
				place, _ := check.Near(nearest)
				places = append(places, place)
			}
		}
	}
	return places
}

func (c *citations) has(file string) bool {
	_, cited := c.lines[file]
	return cited
}

// near reports whether a line is cited, or is a neighbour of one that is.
func (c *citations) near(file string, number int) bool {
	lines := c.lines[file]
	i, _ := slices.BinarySearch(lines, number-around)
	return i < len(lines) && lines[i] <= number+around
}

// pays leaves half of the room to the cited lines themselves.
func (c *citations) pays(file string, number, cost int) bool {
	_, cited := slices.BinarySearch(c.lines[file], number)
	return (cited || c.room > citedBudget/2 && c.near(file, number)) && c.room.spend(cost)
}
