package verdict

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "machine", Fields: scenario.MachineFields + " [for=10s]",
		Doc: "On `capd`, the node's Machine had that [condition](#conditions) throughout the last `for` (at least 5s) of the trigger.",
	}, func(a scenario.Args) MachineCheck {
		return MachineCheck{scenario.ReadMachine(a), a.Optional("for").DurationAtLeast(10*time.Second, 5*time.Second)}
	})
}

type MachineCheck struct {
	scenario.MachineCondition
	For time.Duration
}

func (c MachineCheck) String() string {
	return fmt.Sprintf("%s throughout the last %s", c.MachineCondition, scenario.Short(c.For))
}

// judge goes by the samples, which show that the Machine was looked at. A condition has an event only when it changes.
func (want MachineCheck) judge(s saved, trigger window) Check {
	changes := s.timeline.where(evidence.FromConditions, func(e entry) bool {
		return e.Node == want.Node && e.Condition != nil && e.Condition.Type == want.Type
	})
	return throughout(s, trigger, want.For, machineSamples(s), func(e entry) string {
		before := window{to: e.Time}.of(changes)
		if _, exists := e.ControlPlane.Find(want.Node); !exists {
			return want.Node + " had no Machine"
		} else if len(before) == 0 || before[len(before)-1].Condition.Status == "" {
			return "it had no such condition"
		}
		if c := *before[len(before)-1].Condition; !want.MetBy(c) {
			return fmt.Sprintf("it was %s, with the reason %q and the message %.200q", c.Status, c.Reason, c.Message)
		}
		return ""
	})
}
