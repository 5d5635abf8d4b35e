package report

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/artifacts"
)

type index struct {
	Rows                                     []row
	Unexpected, Inconclusive, Matches, Tries int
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
	Link string
	// Rank puts what needs a look first.
	Rank int
}

// WriteIndex puts index.html into a directory that has these results below it, and returns its path.
func WriteIndex(dir string, results []artifacts.Result) (string, error) {
	var page index
	for _, result := range results {
		relative, err := filepath.Rel(dir, filepath.Join(result.Dir, PageFile))
		if err != nil {
			return "", err
		}
		r := row{Result: result, Link: (&url.URL{Path: relative}).String()}
		switch {
		case result.Try != "":
			page.Tries++
		case result.AsExpected:
			r.Rank, page.Matches = 2, page.Matches+1
		case result.Inconclusive():
			r.Rank, page.Inconclusive = 1, page.Inconclusive+1
		default:
			page.Unexpected++
		}
		page.Rows = append(page.Rows, r)
	}
	slices.SortStableFunc(page.Rows, func(a, b row) int { return cmp.Compare(a.Rank, b.Rank) })
	return render(filepath.Join(dir, IndexFile), "index.html", page)
}
