package report

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/explore"
	"github.com/relapse/relapse/internal/redact"
)

// ExplorationFile is the page of moments against faults.
const ExplorationFile = "exploration.html"

type explorationPage struct {
	explore.Exploration
	// Above leads to the index that lists its trials, and SoundPage to the first run without a fault. Either may be missing.
	Above     []crumb
	SoundPage string
	Faults    []string
	Rows      []momentRow
	// Unasked are the moments that have no trial.
	Unasked []evidence.Moment
}

type momentRow struct {
	evidence.Moment
	Cells []trialCell
}

// trialCell has the trials of one fault at one moment.
type trialCell struct {
	Planned bool
	Tried   []explore.Tried
}

// Link leads to a file, and PageOf to the page of a result.
func (explorationPage) Link(file string) string { return (&url.URL{Path: file}).String() }

func (p explorationPage) PageOf(result string) string { return p.Link(path.Join(result, PageFile)) }

func (explorationPage) Tone(outcome explore.Outcome) string {
	return map[explore.Outcome]string{explore.Held: "ok", explore.Found: "bad", explore.Missed: "none", explore.Environment: "warn"}[outcome]
}

// WriteExploration puts that page beside the exploration's file, and returns its path.
func WriteExploration(x explore.Exploration) (string, error) {
	page, sound := explorationPage{Exploration: redact.Fields(x)}, cmp.Or(x.Sound, &explore.Sound{})
	if index := filepath.Join("..", IndexFile); isIndex(filepath.Join(x.Dir, index)) {
		page.Above = []crumb{{titles[IndexFile], index}}
	}
	if isFile(filepath.Join(x.Dir, explore.FirstSoundRun, PageFile)) {
		page.SoundPage = page.PageOf(explore.FirstSoundRun)
	}
	planned := slices.Concat(sound.Faults...)
	page.Faults = slices.DeleteFunc(explore.Faults(), func(fault string) bool { return !slices.Contains(planned, fault) })
	byMoment := map[string][]explore.Tried{}
	for _, tried := range page.Tried {
		key := tried.Moment.Step + tried.Moment.String() + tried.Fault
		byMoment[key] = append(byMoment[key], tried)
	}
	for i, moment := range sound.Moments {
		row := momentRow{Moment: moment}
		for _, fault := range page.Faults {
			row.Cells = append(row.Cells, trialCell{slices.Contains(sound.Faults[i], fault), byMoment[row.Step+row.String()+fault]})
		}
		if len(sound.Faults[i]) > 0 {
			page.Rows = append(page.Rows, row)
		} else if moment.Name != evidence.Exit {
			page.Unasked = append(page.Unasked, moment)
		}
	}
	return render(filepath.Join(x.Dir, ExplorationFile), "exploration.html", page)
}
