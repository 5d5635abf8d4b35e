package scenario

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
)

// Section is the steps of one part of a plan.
type Section struct {
	Name  string
	Steps []Step
}

// Sections returns them all, in the order of the steps' numbers.
func (p Plan) Sections() []Section {
	return []Section{
		{evidence.InArrange, p.Arrange}, {evidence.InVerify, p.Before}, {evidence.InFault, p.Fault},
		{evidence.InTrigger, p.Trigger}, {evidence.InVerify, p.After}, {evidence.InRemedy, p.Remedy},
	}
}

// Steps returns those of all sections.
func (p Plan) Steps() []Step {
	return slices.Concat(p.Arrange, p.Before, p.Fault, p.Trigger, p.After, p.Remedy)
}

// WithActions returns the plan with what change makes of each step's action.
func (p Plan) WithActions(change func(Step) (Action, error)) (_ Plan, err error) {
	for _, steps := range []*[]Step{&p.Arrange, &p.Before, &p.Fault, &p.Trigger, &p.After, &p.Remedy} {
		*steps = slices.Clone(*steps)
		for i, step := range *steps {
			if (*steps)[i].Action, err = change(step); err != nil {
				return p, fmt.Errorf("step %d: %w", step.Number, err)
			}
		}
	}
	return p, nil
}

// StepWithID returns the step that has this id, or a zero one.
func (p Plan) StepWithID(id string) Step {
	for _, step := range p.Steps() {
		if step.ID == id {
			return step
		}
	}
	return Step{}
}

// CheckCustom says which step of the plan this program lacks, if any.
func (p Plan) CheckCustom() error {
	for _, step := range p.Steps() {
		if action, is := step.Action.(interface{ Available() error }); is {
			if err := action.Available(); err != nil {
				return fmt.Errorf("%s, step %d: %w", p.ID(), step.Number, err)
			}
		}
	}
	return nil
}

// SplitFault returns the fault steps that come before the trigger, and those that run beside it.
func (p Plan) SplitFault() (before, during []Step) {
	first := slices.IndexFunc(p.Fault, func(step Step) bool { return step.When != nil })
	if first < 0 {
		return p.Fault, nil
	}
	return p.Fault[:first:first], p.Fault[first:]
}

// RemedyTest returns the step from which the remedy only tests the cure, if it ends so. That is the first of the steps
// that it takes of the trigger again, with nothing but waits after them, or else the first of its last observe steps.
func (p Plan) RemedyTest() (first Step, found bool) {
	observes := true
	for i, step := range slices.Backward(p.Remedy) {
		switch step.Kind {
		case "observe":
			if observes && i > 0 {
				first, found = step, true
			}
			continue
		case "waitSettled", "waitFor":
		default:
			if i == 0 || !slices.ContainsFunc(p.Trigger, func(other Step) bool { return reflect.DeepEqual(step.Action, other.Action) }) {
				return first, found
			}
			first, found = step, true
		}
		observes = false
	}
	return first, found
}
