package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "waitSettled", Fields: "[quiet=10s]", Deadline: 4 * time.Minute,
		Doc: "Waits until the control plane has been ready and unchanged for `quiet`, which must be less than the deadline.",
	}, func(a fields) WaitSettled {
		field := a.Optional("quiet")
		return WaitSettled{a.BeforeDeadline(field, field.Duration(10*time.Second))}
	})
}

type WaitSettled struct{ Quiet time.Duration }

func (a WaitSettled) String() string {
	return fmt.Sprintf("wait until the control plane has been ready and unchanged for %s", scenario.Short(a.Quiet))
}

func (WaitSettled) lasts() (string, bool) { return "", true }

func (a WaitSettled) run(ctx context.Context, e env) (string, error) {
	_, err := observe.AwaitSettled(ctx, e.Cluster, a.Quiet)
	return "", err
}

func (a WaitSettled) shell(q *quoter) Commands {
	return Commands{Do: q.on(FirstNode, `settle %s`, wholeSeconds(a.Quiet))}
}
