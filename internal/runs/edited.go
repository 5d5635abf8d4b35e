package runs

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/relapse/relapse/internal/artifacts"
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
	// Both are compared as they would be saved, and at their files' own versions.
	ran, ranErr := r.parse(r.Plan.Source)
	now, nowErr := r.parse([]byte(artifacts.Redact(string(plan.Source))))
	if err := errors.Join(ranErr, nowErr); err != nil {
		return err
	}
	if changed := difference(ran, now); changed != "" {
		return fmt.Errorf("only signature, waive and expect may be edited, but %s", changed)
	}
	r.Plan.Signature, r.Plan.Waived, r.Plan.Expect = plan.Signature, plan.Waived, plan.Expect
	return nil
}

// difference names the first thing that two plans do differently to a cluster.
func difference(ran, now scenario.Plan) string {
	if !reflect.DeepEqual(ran.Cluster, now.Cluster) || ran.Timeouts != now.Timeouts {
		return "the run had another cluster or other timeouts"
	}
	for i, section := range now.Sections() {
		steps := ran.Sections()[i].Steps
		if n := slices.IndexFunc(section.Steps, func(step scenario.Step) bool {
			return !slices.ContainsFunc(steps, func(other scenario.Step) bool { return reflect.DeepEqual(step, other) })
		}); n >= 0 {
			return fmt.Sprintf("the run did not have this step in %s: %s", section.Name, section.Steps[n])
		}
		if len(steps) > len(section.Steps) {
			return fmt.Sprintf("the run had more steps in %s", section.Name)
		}
	}
	return ""
}
