package verdict

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "condition", Fields: scenario.StatusFields + " [for=10s]",
		Doc: "On `capd`, the Machine or the KubeadmControlPlane had that [condition](#conditions) throughout the last `for` (at least 5s) of the trigger.",
	}, func(a scenario.Args) ConditionCheck {
		return ConditionCheck{scenario.ReadStatus(a), a.Optional("for").DurationAtLeast(10*time.Second, 5*time.Second)}
	})
}

type ConditionCheck struct {
	scenario.StatusCondition
	For time.Duration
}

func (c ConditionCheck) String() string {
	return fmt.Sprintf("%s throughout the last %s", c.StatusCondition, scenario.Short(c.For))
}

// judge goes by the samples, which show that the object was looked at. A condition has an event only when it changes.
func (want ConditionCheck) judge(s saved, trigger window) Check {
	changes := s.timeline.where(evidence.FromConditions, func(e entry) bool {
		return e.Node == want.Node && e.Condition != nil && e.Condition.Type == want.Type && !e.Condition.OfWorkers
	})
	return throughout(s, trigger, want.For, machineSamples(s), func(e entry) string {
		before := window{to: e.Time}.of(changes)
		if _, exists := e.ControlPlane.Find(want.Node); !exists && want.Node != "" {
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
