package report

import (
	"path/filepath"

	"github.com/relapse/relapse/internal/nightly"
)

// NightFile is the page of merged shards.
const NightFile = "nightly.html"

type nightPage struct {
	nightly.Merged
	dir string
}

// Link leads from the page to that of a result.
func (p nightPage) Link(result string) (string, error) {
	return href(p.dir, filepath.Join(result, PageFile))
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
