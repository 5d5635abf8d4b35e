package artifacts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/verdict"
)

// FormatVersion is the version of the run directory's format.
const FormatVersion = 1

// Result is result.json: how one case of a scenario ended.
type Result struct {
	FormatVersion int    `json:"formatVersion"`
	Scenario      string `json:"scenario"`
	Case          string `json:"case"`
	Fidelity      string `json:"fidelity"`
	Seed          uint64 `json:"seed"`
	// Expected is the verdict that the fault arm should give.
	Expected   verdict.Verdict `json:"expected"`
	AsExpected bool            `json:"asExpected"`
	// Complete is false while the run goes on, and stays so if it is interrupted or killed.
	Complete bool      `json:"complete"`
	Start    time.Time `json:"start"`
	Seconds  float64   `json:"seconds"`
	// Kubernetes is the version that clusters start at, then each that they upgrade to.
	Kubernetes []string `json:"kubernetes"`
	// ClusterAPI is the release of the managers, if there are any.
	ClusterAPI string `json:"clusterAPI,omitempty"`
	// Timeouts are the upstream timers that the scenario changed.
	Timeouts       map[string]string   `json:"timeouts"`
	LeaderElection bool                `json:"leaderElection"`
	Arms           []Arm               `json:"arms"`
	Components     []release.Component `json:"components"`
	Host           host.Facts          `json:"host"`

	// ID is NAME@CASE, and Dir is where the evidence is.
	ID  string `json:"-"`
	Dir string `json:"-"`
}

// Arm is an arm's judgement beside what was expected of it.
type Arm struct {
	verdict.Arm
	AsExpected bool `json:"asExpected"`
}

// Inconclusive reports whether the host kept an arm from reaching a verdict, while no other arm went wrong.
func (r Result) Inconclusive() bool {
	wrong := func(a Arm) bool {
		return !a.AsExpected && a.Verdict != verdict.Environment && a.Verdict != verdict.Skipped
	}
	return !r.AsExpected && !slices.ContainsFunc(r.Arms, wrong)
}

// String gives the verdicts, each with its checks.
func (r Result) String() string {
	var text strings.Builder
	switch {
	case r.AsExpected:
		fmt.Fprintf(&text, "%s: as expected", r.ID)
	case r.Inconclusive():
		fmt.Fprintf(&text, "%s: environment, so nothing can be concluded", r.ID)
	default:
		fmt.Fprintf(&text, "%s: NOT as expected (want control held, fault %s)", r.ID, r.Expected)
	}
	fmt.Fprintf(&text, " after %s\n", (time.Duration(r.Seconds) * time.Second).String())
	for _, arm := range r.Arms {
		text.WriteString(arm.String())
	}
	fmt.Fprintf(&text, "  evidence: %s\n", r.Dir)
	return text.String()
}

// String gives the verdict and its checks.
func (a Arm) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "  %-9s %s: %s\n", a.Name, a.Verdict, strings.ReplaceAll(a.Reason, "\n", "\n      "))
	for _, check := range a.Checks {
		if a.AsExpected && (check.Status == verdict.Absent || check.Kind == "step") {
			continue
		}
		detail, _, _ := strings.Cut(check.Detail, "\n")
		fmt.Fprintf(&text, "    %-11s %s: %.300s (%s)\n", check.Status, check.Name, detail, check.Evidence)
		for _, line := range check.Nearest {
			fmt.Fprintf(&text, "      nearest, line %s\n", line)
		}
	}
	for _, missed := range a.Uncollected {
		file, _, _ := strings.Cut(missed, ": ")
		fmt.Fprintf(&text, "    %-11s %s\n", "uncollected", file)
	}
	return Redact(text.String())
}
