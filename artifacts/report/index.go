package report

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/nightly"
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

// NightFile is the page of merged shards.
const NightFile = "nightly.html"

type nightPage struct {
	nightly.Merged
	dir string
}

// Link leads from the page to that of a result.
func (p nightPage) Link(result string) (string, error) {
	from, _ := filepath.Abs(p.dir) // Rel fails if either of these has.
	to, _ := filepath.Abs(filepath.Join(result, PageFile))
	relative, err := filepath.Rel(from, to)
	return (&url.URL{Path: relative}).String(), err
}

// Tone is the class that colours a status.
func (nightPage) Tone(status nightly.Status) string {
	switch status {
	case nightly.AsExpected:
		return "ok"
	case nightly.Unexpected, nightly.Missing:
		return "bad"
	case nightly.Skipped:
		return "none"
	}
	return "warn"
}

// WriteNight puts that page into a directory, and returns its path.
func WriteNight(dir string, merged nightly.Merged) (string, error) {
	return render(filepath.Join(dir, NightFile), "night.html", nightPage{merged, dir})
}
