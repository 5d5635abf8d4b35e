package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "waitFor", Fields: scenario.ConditionFields(), Deadline: 5 * time.Minute,
		Doc: "Waits until one [condition](#conditions) is met.",
	}, func(a fields) WaitFor {
		for _, name := range []string{"output", "moment"} {
			if condition := a.Optional(name); condition.Given() {
				condition.Failf("%s is only for when, as nothing but the fault runs beside a trigger step", name)
			}
		}
		return WaitFor{a.Condition()}
	})
}

type WaitFor struct{ Condition scenario.Condition }

func (a WaitFor) String() string { return fmt.Sprintf("wait until %s", a.Condition) }

func (a WaitFor) run(ctx context.Context, e env) (string, error) {
	return observe.Await(ctx, e.Cluster, a.Condition, e.since)
}
