package steps

import (
	flags "flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/relapse/relapse/internal/scenario"
)

var update = flags.Bool("update", false, "write docs/steps.md anew")

const referenceHead = `# Steps, conditions and checks

<!-- make reference writes this file from the registrations in the code. -->

[Scenario files](scenarios.md) says where these go. A field in brackets may be left out, and its default follows the ` + "`=`" + `.
`

func TestTheReferenceIsCurrent(t *testing.T) {
	reference, text := scenario.NewReference(), referenceHead
	table := func(title, last string, kinds []kind, keep func(kind) bool) {
		deadlines := slices.ContainsFunc(kinds, func(k kind) bool { return k.Deadline != 0 })
		text += "\n## " + title + "\n\n| Name | Fields | " + scenario.Either(deadlines, "Deadline | ", "") + last + " |\n|---|---|---|" + scenario.Either(deadlines, "---|\n", "\n")
		for _, k := range kinds {
			if k.Doc == "" {
				t.Errorf("%s has no Doc", k.Name)
			}
			if keep(k) {
				text += fmt.Sprintf("| `%s` | `%s` | %s%s |\n", k.Name, k.Fields, scenario.Either(deadlines, k.DeadlineText()+" | ", ""), k.Doc)
			}
		}
	}
	every := func(kind) bool { return true }
	table("Faults", "What it does", reference.Steps, func(k kind) bool { return k.Fault })
	table("Other steps", "What it does", reference.Steps, func(k kind) bool { return !k.Fault })
	table("Conditions", "Met when", reference.Conditions, every)
	table("Checks", "Matches when", reference.Checks, every)

	const path = "../../docs/steps.md"
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != text {
		t.Errorf("docs/steps.md is not current (%v): run make reference", err)
	}
}
