package diagnose

import (
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/scenario"
)

const giveMore = "Give it the output of whatever failed, the journal and all of /var/log/pods, up to the time of the failure."

// String is the report for a person.
func (r Report) String() string {
	var text strings.Builder
	read := scenario.Plural(int64(r.Files), "file")
	switch {
	case len(r.Matches) == 0:
		fmt.Fprintf(&text, "Read %s. No known incident fits, which does not mean that all is well.\n%s\n", read, giveMore)
	case r.Matches[0].Faint:
		fmt.Fprintf(&text, "Read %s. Nothing in these logs points to a known incident. Sound upgrades log the lines below too.\n%s\n", read, giveMore)
	case r.Matches[0].Confidence == Possible:
		fmt.Fprintf(&text, "Read %s. No line tells the cause, so confirm it before you take a remedy.\n%s\n", read, giveMore)
	default:
		fmt.Fprintf(&text, "Read %s. The best fit comes first.\n", read)
	}
	for _, m := range r.Matches {
		fmt.Fprintf(&text, "\n%s: %s%s\n  In that incident: %s\n", m.Confidence, m.Scenario, scenario.Either(m.Faint, " (faint)", ""), m.Summary)
		for i, line := range m.Lines {
			fmt.Fprintf(&text, "  Seen at %s\n    %s\n", m.Sources[i], line)
		}
		if len(m.OtherCauses) > 0 {
			fmt.Fprintf(&text, "  Other causes of these lines:\n    - %s\n", strings.Join(m.OtherCauses, "\n    - "))
		}
		fmt.Fprintf(&text, "  Confirm:   %s\n", m.Confirm)
		if m.ConfirmedIf != "" {
			fmt.Fprintf(&text, "  Look for:  %s\n", m.ConfirmedIf)
		}
		// A remedy may delete something, which is no advice for a cluster that may be sound.
		remedy := scenario.Either(m.Faint, "None on this evidence. If you confirm it, the next command gives one.", m.Remedy)
		fmt.Fprintf(&text, "  Remedy:    %s\n  Read more: %s\n  Reproduce: %s\n", remedy, m.Explain, m.Reproduce)
	}
	if len(r.Errors) > 0 {
		text.WriteString("\nErrors that stand out:\n")
	}
	for _, e := range r.Errors {
		fmt.Fprintf(&text, "  %s, first at %s\n    %s\n", scenario.Plural(int64(e.Times), "time"), e.Source, e.Line)
	}
	if r.UnreadFiles > 0 {
		fmt.Fprintf(&text, "\nNot read:\n  %s\n", strings.Join(r.Unread, "\n  "))
	}
	if more := r.UnreadFiles - len(r.Unread); more > 0 {
		fmt.Fprintf(&text, "  and %d more\n", more)
	}
	return text.String()
}
