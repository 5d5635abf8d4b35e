package steps

import (
	"cmp"
	"context"
	"time"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerOperation(kind{Name: "observe", Fields: "for",
		Doc: "Lets time pass, so that a check can say what stayed true. `for` is at most 24h. The deadline is 30s more, and a `timeout` has to be longer than `for`.",
	}, func(a fields) Observe {
		field := a.Required("for")
		period := field.DurationAtMost(24 * time.Hour)
		a.Step().Timeout = cmp.Or(a.Step().Timeout, period+30*time.Second)
		return Observe{a.BeforeDeadline(field, period)}
	})
}

type Observe struct{ For time.Duration }

func (a Observe) String() string { return "observe for " + scenario.Short(a.For) }

func (a Observe) run(ctx context.Context, _ env) (string, error) {
	return "", wait.Pass(ctx, a.For)
}

func (a Observe) shell(q *quoter) Commands {
	return Commands{Do: q.on(Anywhere, `sleep %s`, wholeSeconds(a.For))}
}
