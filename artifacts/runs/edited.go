package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
)

// ErrOtherScenario is what Open gives for an edited scenario that has another name than the run's.
var ErrOtherScenario = errors.New("it is a run of another scenario")

// adopt takes the parts of a scenario that only judging reads. Evidence says nothing about steps that did not run.
func (r *Run) adopt(edited *scenario.Scenario) error {
	if edited.Name != r.Plan.Scenario {
		return ErrOtherScenario
	}
	plan, err := r.caseOf(edited)
	if err != nil {
		return err
	}
	source, err := plan.Redacted()
	if err != nil {
		return err
	}
	// Both are compared at their files' own versions.
	ran, ranErr := r.parse(r.Plan.Source)
	masked, maskedErr := r.parse(source)
	if err := errors.Join(ranErr, maskedErr); err != nil {
		return err
	}
	// A result without seals may have a secret in the clear, in its scenario and in its logs.
	if r.Sealed() {
		plan = masked
	}
	if changed := difference(ran, plan); changed != "" {
		return fmt.Errorf("only signature, fixes, waive and expect may be edited, but %s", changed)
	}
	r.Plan.Ran = r.Plan.Checks()
	r.Plan.Signature, r.Plan.Fixes, r.Plan.Waived, r.Plan.Expect = plan.Signature, plan.Fixes, plan.Waived, plan.Expect
	return nil
}

// difference names the first thing that two plans do differently to a cluster.
func difference(ran, now scenario.Plan) string {
	if !alike(ran.Cluster, now.Cluster) || ran.Timeouts != now.Timeouts {
		return "the run had another cluster or other timeouts"
	}
	for i, section := range now.Sections() {
		steps := ran.Sections()[i].Steps
		if n := slices.IndexFunc(section.Steps, func(step scenario.Step) bool {
			return !slices.ContainsFunc(steps, func(saved scenario.Step) bool { return saved.Kind == step.Kind && alike(saved, step) })
		}); n >= 0 {
			return fmt.Sprintf("the run did not have this step in %s: %s", section.Name, section.Steps[n])
		}
		if len(steps) > len(section.Steps) {
			return fmt.Sprintf("the run had more steps in %s", section.Name)
		}
	}
	return ""
}

// anyMask is a mask in JSON: in a text, in a pattern, or as a result without seals has it.
var anyMask = regexp.MustCompile(`\\*\[redacted\\*\]|` + redact.OlderMask)

// alike reports whether two values differ only where the saved one has a mask. The run may have known of more secrets
// than the file alone shows.
func alike[T any](saved, now T) bool {
	before, beforeErr := json.Marshal(saved)
	after, afterErr := json.Marshal(now)
	parts := anyMask.Split(string(before), -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	matches, err := regexp.Match("^"+strings.Join(parts, `(?:[^"\\]|\\.)*`)+"$", after)
	return matches && errors.Join(beforeErr, afterErr, err) == nil
}
