package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/artifacts"
)

type index struct {
	Rows                                              []row
	Unexpected, Inconclusive, Running, Matches, Tries int
	// Explorations lead to the pages of those that the tries belong to.
	Explorations []crumb
}

// Title leaves out the tries of a search, which expect nothing, unless there is nothing else.
func (i index) Title() string {
	if i.Tries == len(i.Rows) {
		return fmt.Sprintf("%d tries of a search", i.Tries)
	}
	return fmt.Sprintf("%d of %d as expected", i.Matches, len(i.Rows)-i.Tries)
}

type row struct {
	artifacts.Result
	// Link is empty until the result has its page.
	Link string
	// Running is true of a result that its run is still working on.
	Running bool
	// Rank puts what needs a look first.
	Rank int
}

// WriteIndex puts index.html into a directory that has these results below it, and returns its path.
func WriteIndex(dir string, results []artifacts.Result) (path string, err error) {
	var page index
	explorations := map[string]bool{}
	for _, result := range results {
		r := row{Result: result}
		// A run writes a result's page when that result has ended, also by an interrupt.
		if file := filepath.Join(result.Dir, PageFile); !isFile(file) {
			r.Running = !result.Complete
		} else if r.Link, err = href(dir, file); err != nil {
			return "", err
		}
		switch {
		case result.Try != "":
			r.Rank, page.Tries = 4, page.Tries+1
			explorations[explorationOf(result.Dir)] = true
		case r.Running:
			r.Rank, page.Running = 2, page.Running+1
		case result.AsExpected:
			r.Rank, page.Matches = 3, page.Matches+1
		case result.Inconclusive():
			r.Rank, page.Inconclusive = 1, page.Inconclusive+1
		default:
			page.Unexpected++
		}
		page.Rows = append(page.Rows, r)
	}
	delete(explorations, "")
	for _, exploration := range slices.Sorted(maps.Keys(explorations)) {
		link, err := href(dir, filepath.Join(exploration, ExplorationFile))
		if err != nil {
			return "", err
		}
		page.Explorations = append(page.Explorations, crumb{filepath.Base(exploration), link})
	}
	slices.SortStableFunc(page.Rows, func(a, b row) int { return cmp.Compare(a.Rank, b.Rank) })
	return render(filepath.Join(dir, IndexFile), "index.html", page)
}
