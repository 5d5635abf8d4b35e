package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "scale", Fields: "replicas [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Sets the KubeadmControlPlane's replicas to 1, 3 or 5, then waits as `waitMachines` does.",
	}, func(a fields) Scale {
		return Scale{clusters.ControlPlane, a.Required("replicas").ControlPlanes(1), patience(a)}
	})
	registerOperation(kind{Name: "scaleWorkers", Fields: "replicas [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Sets the MachineDeployment's replicas, from 0 to 3, then waits as `waitMachines` does. The oldest workers go first.",
	}, func(a fields) Scale {
		a.Demand(a.Optional("replicas"), hasWorkers)
		return Scale{clusters.Worker, a.Required("replicas").Integer(1, 0, scenario.MaxWorkers), patience(a)}
	})
}

func hasWorkers(s scenario.Scope) error {
	if c := s.Cluster; c.Managed() && c.Workers+c.LaterWorkers == 0 {
		return errors.New("the cluster never has a worker")
	}
	return nil
}

type Scale struct {
	Of       clusters.Role
	Replicas int
	Patience time.Duration
}

func (a Scale) String() string {
	owner := scenario.Either(a.Of == clusters.Worker, "the MachineDeployment", "KCP")
	return fmt.Sprintf("ask %s for %s%s", owner, scenario.Plural(int64(a.Replicas), "Machine"), andWait(a.Patience))
}

func (a Scale) Add(controlPlanes, workers *scenario.Pool) {
	scenario.Either(a.Of == clusters.Worker, workers, controlPlanes).Scale(a.Replicas)
}

func (a Scale) run(ctx context.Context, e env) (string, error) {
	if err := e.Managed.Scale(ctx, a.Of, a.Replicas); err != nil {
		return "", err
	}
	return WaitMachines{a.Patience}.run(ctx, e)
}

func (a Scale) shell(q *quoter) Commands {
	owner := scenario.Either(a.Of == clusters.Worker, theWorkers, theControlPlane)
	return Commands{Do: q.on(onManagement, `kubectl scale `+owner+` --replicas %s`, fmt.Sprint(a.Replicas))}
}
