package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "scale", Fields: "replicas [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Sets the KubeadmControlPlane's replicas to 1, 3 or 5, then waits as `waitMachines` does.",
	}, func(a fields) Scale { return Scale{a.Required("replicas").ControlPlanes(1), patience(a)} })
}

type Scale struct {
	Replicas int
	Patience time.Duration
}

func (a Scale) String() string {
	return fmt.Sprintf("ask KCP for %s%s", scenario.Plural(int64(a.Replicas), "Machine"), andWait(a.Patience))
}

func (a Scale) Add(controlPlanes, _ *scenario.Pool) { controlPlanes.Scale(a.Replicas) }

func (a Scale) run(ctx context.Context, e env) (string, error) {
	if err := e.Managed.Scale(ctx, clusters.ControlPlane, a.Replicas); err != nil {
		return "", err
	}
	return WaitMachines{a.Patience}.run(ctx, e)
}

func (a Scale) shell(q *quoter) Commands {
	do := q.on(OnHost, `kubectl scale `+theControlPlane+` --replicas %s`, fmt.Sprint(a.Replicas))
	return Commands{Do: append(do, WaitMachines{a.Patience}.shell(q).Do...)}
}
