package nightly

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// SummaryFile is for a CI service's page of the job, or a chat.
const SummaryFile = "summary.md"

const tableHead = "| Job | Outcome | Control | Fault | Recovery | Took | Reproduced so far | Notes |\n|---|---|---|---|---|---|---|---|\n"

// Notes says what a reader should know beside the verdicts.
func (r Row) Notes() (notes []string) {
	if change := r.Trend.Change(); change != "" {
		notes = append(notes, change)
	}
	if r.Status == Skipped && r.Optional {
		notes = append(notes, "optional")
	}
	if r.Reason != "" {
		notes = append(notes, r.Reason)
	}
	if len(r.Attempts) > 1 && Again(r.Attempts[0]) {
		notes = append(notes, "tried again after environment: "+r.Attempts[0].Lead().Reason)
	}
	return notes
}

// Markdown has the jobs that fail first.
func (m Merged) Markdown() string {
	var text strings.Builder
	cell := func(content string) string { return markdown.Prose(markdown.Brief(content)) }
	fmt.Fprintf(&text, "## relapse, %s: %s\n\n", cell(m.Night), m.Headline())
	text.WriteString(tableHead)
	for _, row := range m.WorstFirst() {
		cells := []string{cell(row.Name), string(row.Status), "", "", "", ""}
		if last := row.Last(); last != nil {
			for i, arm := range last.Arms {
				cells[2+i] = cell(scenario.Either(last.Rehearsal(), "rehearsal ", "") + string(arm.Verdict))
			}
			cells[5] = (time.Duration(last.Seconds) * time.Second).String()
		}
		rate, notes := row.Trend.Rate(), strings.Join(row.Notes(), "; ")
		if notes != "" {
			notes = strings.ReplaceAll(markdown.Code(notes), "|", `\|`)
		}
		cells = append(cells, fmt.Sprintf("%d of %d", rate.Reproduced, rate.Runs), notes)
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String()
}

// WorstFirst puts the rows that need a look before the others.
func (m Merged) WorstFirst() []Row {
	rank := func(r Row) int {
		return slices.Index([]bool{r.Status == Unexpected, !r.Passes(), len(r.Notes()) > 0, true}, true)
	}
	return slices.SortedStableFunc(slices.Values(m.Rows), func(a, b Row) int { return rank(a) - rank(b) })
}

// JUnit has each job's last attempt, as the JUnit file shows it. One that is missing is an error.
func (m Merged) JUnit() (results []artifacts.Result) {
	for _, row := range m.Rows {
		result := artifacts.Result{}
		for _, name := range []string{evidence.Control, evidence.Fault, evidence.Recovery} {
			result.Arms = append(result.Arms, artifacts.Arm{Arm: verdict.Arm{Name: name, Verdict: verdict.Skipped, Reason: row.Reason}, AsExpected: row.Passes()})
		}
		// A run that was killed after its last verdict has no arm to blame, and must not come out green.
		if last := row.Last(); last != nil && row.Status != Skipped && (row.Passes() || slices.ContainsFunc(last.Arms, func(a artifacts.Arm) bool { return !a.AsExpected })) {
			result.Arms = slices.Clone(last.Arms)
		}
		for i := range result.Arms {
			if len(row.Attempts) > 1 && Again(row.Attempts[0]) {
				result.Arms[i].Reason += " (tried again after environment)"
			}
		}
		result.ID = row.Name
		results = append(results, result)
	}
	return results
}
