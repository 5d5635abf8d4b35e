package steps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "heal", Fields: "step", Deadline: 4 * time.Minute,
		Doc: "Undoes the earlier fault with that `id`, at most once. In `arrange` or `trigger` it cannot name a step of `fault`, which the control arm leaves out.",
	}, func(a fields) Heal {
		field := a.Required("step")
		action := Heal{field.Label()}
		a.DemandOfSteps(field, action.check)
		a.Step().Heals = action.Step
		return action
	})
}

type Heal struct{ Step string }

func (a Heal) String() string { return "heal the fault of step " + a.Step }

func (a Heal) check(s scenario.Scope) error {
	named := func(step scenario.Step) bool { return step.ID == a.Step }
	if s.InControl() && slices.ContainsFunc(s.Fault, named) {
		return fmt.Errorf("step %s is in fault, so the control arm would have nothing to heal; heal it in fault or remedy", a.Step)
	}
	index := slices.IndexFunc(s.Earlier, named)
	if index < 0 && slices.ContainsFunc(s.Earlier, s.HidesID) || index >= 0 && s.Flawed(s.Earlier[index]) {
		return nil
	}
	if index < 0 {
		faults := slices.DeleteFunc(slices.Clone(s.Earlier), func(step scenario.Step) bool { return !step.Fault })
		return scenario.Known("earlier fault step id", a.Step, scenario.StepIDs(faults))
	}
	if target := s.Earlier[index]; !target.Fault {
		return fmt.Errorf("step %s is no fault: %s leaves nothing to heal", a.Step, target.Kind)
	}
	if command, is := s.Earlier[index].Action.(Command); is && command.Undo == "" {
		return fmt.Errorf("step %s has no undo to heal it with", a.Step)
	}
	if slices.ContainsFunc(s.Earlier[index:], func(step scenario.Step) bool { return step.Action == a }) {
		return fmt.Errorf("step %s is already healed", a.Step)
	}
	return nil
}

// run forgets the fault only once it is seen to be gone, so that one which is not is tried again as the arm ends.
func (a Heal) run(ctx context.Context, e env) (string, error) {
	named := func(fault Injected) bool { return fault.Step.ID == a.Step }
	unhealed := e.Unhealed()
	i := slices.IndexFunc(unhealed, named)
	if i < 0 {
		return "", fmt.Errorf("step %s has not run, so there is nothing to heal", a.Step)
	}
	if err := unhealed[i].Heal(ctx, e.log); err != nil {
		return "", err
	}
	seen, err := await(ctx, unhealed[i].ConfirmHealed)
	if err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.injected = slices.DeleteFunc(e.injected, named)
	}
	return seen, err
}

func (a Heal) shell(q *quoter) Commands {
	return Commands{Do: q.Of(q.Plan.StepWithID(a.Step)).Undo}
}
