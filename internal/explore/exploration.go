package explore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/diagnose"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
	"github.com/relapse/relapse/internal/verdict"
)

// File is where a run directory has its Exploration.
const File = "findings.json"

const kindName, findingsDir = "Exploration", "findings"

// Exploration is all that one has learned so far. Its paths are relative to its file.
type Exploration struct {
	FormatVersion int    `json:"formatVersion"`
	Kind          string `json:"kind" redact:"name"`
	Name          string `json:"name" redact:"name"`
	// ID is a digest of what is explored and how. The shards of an exploration share it.
	ID   string `json:"id" redact:"name"`
	Seed uint64 `json:"seed"`
	// Shards has its own, or those that were Merged.
	Shards []nightly.Shard `json:"shards"`
	Merged bool            `json:"merged,omitempty"`
	// NoFault is true if the trials ran without their faults.
	NoFault bool `json:"noFault,omitempty"`
	// Builds are the flags that give a run of a finding the user's own builds, which its scenario does not name.
	Builds []string `json:"builds,omitempty"`
	// Problem says why there are no trials, or which shards are missing.
	Problem string `json:"problem,omitempty"`
	// Trials counts those that were judged, of the Planned.
	Trials   int       `json:"trials"`
	Planned  int       `json:"planned"`
	Findings []Finding `json:"findings"`
	Tried    []Tried   `json:"tried"`
	// Sound is nil until the operation has held without a fault.
	Sound *Sound `json:"sound,omitempty"`

	// Dir is that of its file.
	Dir string `json:"-" redact:"name"`
}

// Sound is what two runs without a fault agree on.
type Sound struct {
	Moments  []evidence.Moment `json:"moments" redact:"name"`
	EndState map[string]string `json:"endState"`
	// Varying names the moments and the items that they do not agree on, which are left out.
	Varying []string `json:"varying,omitempty" redact:"name"`
	// Faults has, for each of the Moments, those that are planned there.
	Faults [][]string `json:"faults" redact:"name"`
}

// Outcome is how a trial ended.
type Outcome string

// Only the first two are judged. A trial has Missed if its moment did not come, or its fault did not take hold.
const (
	Held        Outcome = "held"
	Found       Outcome = "found"
	Missed      Outcome = "missed"
	Environment Outcome = "environment"
)

// Tried is a trial that has ended.
type Tried struct {
	// Number is its place in the order of all shards, from 1.
	Number  int `json:"number"`
	Trial   `redact:"name"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	Result  string  `json:"result" redact:"name"`
	// Finding is the id of that which it shows.
	Finding string `json:"finding,omitempty" redact:"name"`
}

// Finding is the trials that have failed in the same way.
type Finding struct {
	// ID is a digest of their fingerprint.
	ID       string `json:"id" redact:"name"`
	Scenario string `json:"scenario" redact:"name"`
	Symptom
	// Resembles has the known incidents that fit the logs of First. It is nil if those were not diagnosed.
	Resembles []diagnose.Resemblance `json:"resembles,omitzero"`
	Trials    int                    `json:"trials"`
	// First is the trial that Scenario repeats, and After how many had ended by then.
	First Trial `json:"first" redact:"name"`
	After int   `json:"after"`
	// Confirmed is true once Scenario has reproduced three times, and its control has held.
	Confirmed     bool           `json:"confirmed"`
	Confirmations []Confirmation `json:"confirmations"`
}

// Confirmation is one arm of a finding's scenario.
type Confirmation struct {
	// Name is one of confirmations.
	Name    string          `json:"name" redact:"name"`
	Verdict verdict.Verdict `json:"verdict"`
	Result  string          `json:"result" redact:"name"`
}

var confirmations = []string{"fault-1", "fault-2", "fault-3", evidence.Control}

func (c Confirmation) confirms() bool {
	return c.Verdict == verdict.Reproduced || c.Name == evidence.Control && c.Verdict == verdict.Held
}

// Standing says in a few words how far the finding is confirmed.
func (f Finding) Standing() string {
	if f.Confirmed {
		return "confirmed"
	}
	if i := slices.IndexFunc(f.Confirmations, func(c Confirmation) bool { return !c.confirms() }); i >= 0 {
		return fmt.Sprintf("not confirmed, as %s ended as %s", f.Confirmations[i].Name, f.Confirmations[i].Verdict)
	}
	return "not confirmed yet"
}

// count brings what follows from the trials and the confirmations up to date.
func (x *Exploration) count() {
	x.Trials = 0
	shown := map[string]int{}
	for _, tried := range x.Tried {
		if shown[tried.Finding]++; tried.Outcome == Held || tried.Outcome == Found {
			x.Trials++
		}
	}
	for i, f := range x.Findings {
		x.Findings[i].Trials = shown[f.ID]
		x.Findings[i].Confirmed = len(f.Confirmations) == len(confirmations) && !slices.ContainsFunc(f.Confirmations, func(c Confirmation) bool { return !c.confirms() })
	}
}

// ExitCode is 1 with a finding, 3 if no trial could be judged or a shard is missing, and otherwise 0.
func (x Exploration) ExitCode() int {
	switch {
	case len(x.Findings) > 0:
		return 1
	case x.Trials == 0 || x.Problem != "":
		return 3
	}
	return 0
}

// Headline has the counts.
func (x Exploration) Headline() string {
	text := fmt.Sprintf("%s in %d of %s", scenario.Plural(int64(len(x.Findings)), "finding"), x.Trials, scenario.Plural(int64(x.Planned), "trial"))
	if x.NoFault {
		text += ", run without their faults"
	}
	if unjudged := len(x.Tried) - x.Trials; unjudged > 0 {
		text += fmt.Sprintf("; %d more could not be judged", unjudged)
	}
	return text
}

func (x Exploration) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", x.Name, x.Headline())
	if x.Problem != "" {
		fmt.Fprintf(&text, "  %s\n", x.Problem)
	}
	for _, f := range x.Findings {
		fmt.Fprintf(&text, "  %s: %s\n    first with %s\n    %s; seen in %s%s\n    %s\n",
			f.Violates, f.Summary, f.First, f.Standing(), scenario.Plural(int64(f.Trials), "trial"), f.Likeness(), x.Command(filepath.Join(x.Dir, f.Scenario)))
	}
	return artifacts.Printable(redact.Text(text.String()))
}

// Likeness ends a sentence about a finding with what it resembles.
func (f Finding) Likeness() string {
	return scenario.Either(f.Resembles == nil, "", "; resembles "+diagnose.InWords(f.Resembles))
}

// Command runs the scenario of a finding again.
func (x Exploration) Command(file string) string {
	return "relapse run " + strings.Join(scenario.Each(append([]string{file}, x.Builds...), shell.Word), " ")
}

// ConfirmationsOf returns the result directories of a finding, given its scenario or that one's directory. For any
// other path it returns none.
func ConfirmationsOf(path string) (_ []string, err error) {
	if filepath.Base(path) == artifacts.ScenarioFile {
		path = filepath.Dir(path)
	}
	if path, err = filepath.Abs(path); err != nil || filepath.Base(filepath.Dir(path)) != findingsDir {
		return nil, err
	}
	x, err := Open(filepath.Join(path, "..", "..", File))
	if errors.Is(err, fs.ErrNotExist) || err == nil && x == nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(x.Findings, func(f Finding) bool { return f.ID == filepath.Base(path) })
	if at < 0 || len(x.Findings[at].Confirmations) == 0 {
		return nil, fmt.Errorf("the finding in %s has not been run: go on with its exploration, or run it", path)
	}
	return scenario.Each(x.Findings[at].Confirmations, func(c Confirmation) string { return filepath.Join(x.Dir, c.Result) }), nil
}

// Save replaces its file.
func (x Exploration) Save() error { return artifacts.Dir(x.Dir).WriteJSON(File, x) }

// Open reads a file. It returns nil for another tool's of the same name.
func Open(path string) (*Exploration, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	x := &Exploration{Dir: filepath.Dir(path)}
	switch err := json.Unmarshal(data, x); {
	case !strings.Contains(string(data), `"kind": "`+kindName+`"`) && x.Kind != kindName:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case x.FormatVersion != artifacts.FormatVersion:
		return nil, fmt.Errorf("%s has formatVersion %d, and this relapse reads %d", path, x.FormatVersion, artifacts.FormatVersion)
	case len(x.Shards) == 0 || x.Sound != nil && len(x.Sound.Faults) != len(x.Sound.Moments):
		return nil, fmt.Errorf("%s is damaged: it lacks its shard, or the faults of its moments", path)
	}
	return x, nil
}
