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

func (a WaitFor) shell(q *quoter) Commands {
	place, test := q.test(a.Condition)
	switch {
	case test == "":
		return Commands{}
	case q.step.OwnTimeout:
		const loop = "end=$((SECONDS + %s))\nuntil %s; do\n  ((SECONDS < end)) || { echo 'timed out' >&2; false; }\n  sleep 0.2\ndone"
		return Commands{Do: []Block{{Place: place, Text: fmt.Sprintf(loop, wholeSeconds(q.step.Timeout), test)}}}
	}
	return Commands{Do: until(place, test)}
}
