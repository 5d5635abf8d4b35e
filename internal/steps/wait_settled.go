package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "waitSettled", Fields: "[quiet=10s] [workloads=false]", Deadline: 4 * time.Minute,
		Doc: "Waits until the control plane has been ready and unchanged for `quiet`, which must be less than the deadline. With `workloads`, what has been applied then has to be ready too.",
	}, func(a fields) WaitSettled {
		quiet, workloads := a.Optional("quiet"), a.Optional("workloads")
		return WaitSettled{a.BeforeDeadline(quiet, quiet.Duration(10*time.Second)), workloads.Given() && workloads.Boolean()}
	})
}

type WaitSettled struct {
	Quiet     time.Duration
	Workloads bool
}

func (a WaitSettled) String() string {
	return fmt.Sprintf("wait until the control plane has been ready and unchanged for %s%s", scenario.Short(a.Quiet), scenario.Either(a.Workloads, ", and what was applied is ready", ""))
}

func (WaitSettled) lasts() (string, bool) { return "", true }

func (a WaitSettled) run(ctx context.Context, e env) (string, error) {
	if _, err := observe.AwaitSettled(ctx, e.Cluster, a.Quiet); err != nil || !a.Workloads {
		return "", err
	}
	return "", observe.AwaitWorkloads(ctx, e.Cluster, e.Workloads())
}

func (a WaitSettled) shell(q *quoter) Commands {
	do := q.on(EachControlPlane, `settle %s`, wholeSeconds(a.Quiet))
	if a.Workloads {
		do = append(do, q.on(AnyControlPlane, `kubectl wait pods --all --all-namespaces --field-selector=status.phase!=Succeeded --for=condition=Ready --timeout=4m`)...)
	}
	return Commands{Do: do}
}
