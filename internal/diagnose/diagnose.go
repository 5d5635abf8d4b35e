// Package diagnose names the incidents whose symptoms are in somebody's logs. It reads them once, in fixed memory, and
// needs no cluster.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
	"github.com/relapse/relapse/scenarios"
)

// Confidence is how well the logs tell an incident from others.
type Confidence string

// An incident is Likely if a line tells it from the other causes of its symptoms.
const (
	Likely   Confidence = "likely"
	Possible Confidence = "possible"
)

// Report is the document that relapse diagnose --json prints.
type Report struct {
	// Matches has the best first.
	Matches []Match `json:"matches"`
	// Errors are those that stand out. It is empty if an incident is Likely.
	Errors []Error `json:"errors"`
	Files  int     `json:"files"`
	Bytes  int64   `json:"bytes"`
	// Unread names the first of the UnreadFiles, each with the reason.
	Unread      []string `json:"unread"`
	UnreadFiles int      `json:"unreadFiles"`
}

// Match is an incident that fits.
type Match struct {
	Resemblance
	// Faint is true if sound clusters log all of its Lines too.
	Faint   bool   `json:"faint"`
	Summary string `json:"summary"`
	// Lines speak for it, and Sources has the FILE:LINE of each.
	Lines   []string `json:"lines"`
	Sources []string `json:"sources"`
	// OtherCauses is empty if it is Likely.
	OtherCauses []string `json:"otherCauses"`
	Confirm     string   `json:"confirm"`
	ConfirmedIf string   `json:"confirmedIf"`
	Remedy      string   `json:"remedy"`
	Explain     string   `json:"explain"`
	Reproduce   string   `json:"reproduce"`

	// weight is that of the symptoms which only a failure has, and faintWeight that of the others.
	weight, faintWeight float64
}

// Resemblance is a Match in brief.
type Resemblance struct {
	Scenario   string     `json:"scenario" redact:"name"`
	Confidence Confidence `json:"confidence"`
}

func (r Resemblance) String() string { return fmt.Sprintf("%s (%s)", r.Scenario, r.Confidence) }

// Incident is a scenario that has a diagnosis.
type Incident struct {
	*scenario.Scenario
	// Selector is its name or its path, as relapse run takes it.
	Selector string
}

// Catalogue returns the built-in incidents.
var Catalogue = sync.OnceValues(func() ([]Incident, error) {
	catalogue, err := scenario.Catalogue(scenarios.Files)
	return scenario.Each(catalogue, func(s *scenario.Scenario) Incident { return Incident{s, s.Name} }), err
})

// Doctor reads logs, and then gives its Report.
type Doctor struct {
	incidents []Incident
	index     *index
	errors    *tally
	window    window
	buffer    []byte
	read      Report
}

// New takes incidents that each have a Diagnosis.
func New(incidents []Incident) *Doctor {
	d := &Doctor{incidents: incidents, index: newIndex(), errors: newTally(), buffer: make([]byte, windowSize), read: Report{Unread: []string{}}}
	for _, incident := range incidents {
		own := map[*symptom]bool{}
		for _, phrases := range slices.Concat(incident.Diagnosis.Signs()...) {
			own[d.index.add(phrases)] = true
		}
		for s := range own {
			s.incidents++
		}
	}
	return d
}

// mostFaint is how many incidents are named for faint signs alone.
const mostFaint = 3

// Report is about all that has been read. Its lines are redacted.
func (d *Doctor) Report() Report {
	report := d.read
	report.Matches, report.Errors = []Match{}, []Error{}
	for _, incident := range d.incidents {
		if match := d.match(incident); len(match.Lines) > 0 {
			report.Matches = append(report.Matches, match)
		}
	}
	slices.SortStableFunc(report.Matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(a.Confidence, b.Confidence), cmp.Compare(b.weight, a.weight), cmp.Compare(b.faintWeight, a.faintWeight))
	})
	// Nearly every log has some faint signs, so they are worth a look only if there is nothing else.
	if faint := slices.IndexFunc(report.Matches, func(m Match) bool { return m.Faint }); faint > 0 {
		report.Matches = report.Matches[:faint]
	} else if faint == 0 {
		report.Matches = report.Matches[:min(len(report.Matches), mostFaint)]
	}
	if d.errors != nil && (len(report.Matches) == 0 || report.Matches[0].Confidence != Likely) {
		report.Errors = d.errors.standingOut()
	}
	return report
}

// match has no lines unless the incident fits. A line that was cut short may have gone on in any way, so it makes nothing likely.
func (d *Doctor) match(incident Incident) Match {
	diagnosis := incident.Diagnosis
	match := Match{
		Resemblance: Resemblance{incident.Name, Possible}, Summary: incident.Summary, OtherCauses: append([]string{}, diagnosis.OtherCauses...),
		Confirm: diagnosis.Confirm, ConfirmedIf: diagnosis.ConfirmedIf, Remedy: diagnosis.Remedy,
		Explain: "relapse explain " + shell.Word(incident.Selector), Reproduce: "relapse run " + shell.Word(incident.Selector),
	}
	var shown []*symptom
	for i, sign := range diagnosis.Signs() {
		symptoms := scenario.Each(sign, d.index.add)
		least := slices.MinFunc(symptoms, func(a, b *symptom) int { return cmp.Compare(a.seen, b.seen) }).seen
		if least == unseen {
			continue
		} else if least == whole && i < len(diagnosis.Likely) {
			match.Confidence, match.OtherCauses = Likely, []string{}
		}
		for _, s := range symptoms {
			if slices.Contains(shown, s) {
				continue
			}
			shown = append(shown, s)
			// A symptom says the more, the fewer incidents have it.
			if weight := float64(s.seen) / float64(s.incidents); i < len(diagnosis.Likely)+len(diagnosis.Possible) {
				match.weight += weight
			} else {
				match.faintWeight += weight
			}
			if !slices.Contains(match.Sources, s.source) {
				match.Lines, match.Sources = append(match.Lines, s.text), append(match.Sources, s.source)
			}
		}
	}
	if match.Faint = match.weight == 0; match.Faint {
		match.OtherCauses = slices.Insert(match.OtherCauses, 0, "Nothing at all, or almost anything: sound upgrades and many other failures log such lines too.")
	} else if match.Confidence == Possible && len(match.OtherCauses) == 0 {
		match.OtherCauses = []string{"The line was cut short, and its rest may tell of another cause."}
	}
	return match
}

// mostResembled is how many incidents a failure of relapse's own names.
const mostResembled = 3

// Resembles names the built-in incidents that fit the logs below a directory: the likely ones, or else the best of the others.
// The list is nil only with an error.
func Resembles(ctx context.Context, dir string) ([]Resemblance, error) {
	incidents, err := Catalogue()
	if err != nil {
		return nil, err
	}
	d := New(incidents)
	d.errors = nil
	if err := d.ReadPath(ctx, dir); err != nil {
		return nil, err
	}
	found := []Resemblance{}
	for _, match := range d.Report().Matches {
		// Every cluster that was restored from a snapshot has the faint signs of a restart.
		if match.Faint {
			break
		} else if len(found) == 0 || len(found) < mostResembled && match.Confidence == found[0].Confidence {
			found = append(found, match.Resemblance)
		}
	}
	return found, nil
}

// InWords says what a failure resembles.
func InWords(found []Resemblance) string {
	return cmp.Or(strings.Join(scenario.Each(found, Resemblance.String), ", "), "no incident of the catalogue")
}
