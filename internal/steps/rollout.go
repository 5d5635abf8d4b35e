package steps

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "rollout", Fields: "[to=cluster.upgradeTo] [skipWorkers=false] [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Sets the KubeadmControlPlane's version, then waits as `waitMachines` does. With `skipWorkers` the workers keep their release.",
	}, func(a fields) Rollout {
		a.Target()
		return Rollout{SkipWorkers: a.Optional("skipWorkers").Boolean(), Patience: patience(a)}
	})
}

// Rollout asks KCP for another version. Patience, unless it is zero, makes it wait as WaitMachines does.
type Rollout struct {
	To          release.Version
	SkipWorkers bool
	Patience    time.Duration
}

func (a Rollout) String() string {
	return fmt.Sprintf("ask KCP to roll out %s%s%s", a.To, scenario.Either(a.SkipWorkers, " without the workers", ""), andWait(a.Patience))
}

func (a Rollout) Waits() bool { return a.Patience != 0 }

func (a Rollout) Target() release.Version { return a.To }

func (a Rollout) WithTarget(to release.Version) scenario.Action {
	a.To = to
	return a
}

func (a Rollout) Add(controlPlanes, workers *scenario.Pool) {
	if controlPlanes.Roll(a.To); !a.SkipWorkers {
		workers.Roll(a.To)
	}
}

func (a Rollout) run(ctx context.Context, e env) (string, error) {
	if err := e.Managed.Rollout(ctx, a.To); err != nil {
		return "", err
	}
	before, target := e.Target(), e.TargetAt(a.To, "")
	// KCP leaves CoreDNS as it is unless it is given a tag.
	target.Images["coredns"] = cmp.Or(before.Images["coredns"], e.Images(e.Plan.Cluster.Kubernetes)["coredns"])
	if a.SkipWorkers {
		target.WorkerKubelet = cmp.Or(before.WorkerKubelet, before.Kubelet, before.Kubernetes)
	} else {
		e.workersTo.Store(&a.To)
	}
	e.SetTarget(target)
	return WaitMachines{a.Patience}.run(ctx, e)
}

// These spare the reader a name, in a namespace that has one cluster.
const (
	theControlPlane = `"$(kubectl get kubeadmcontrolplane -o name)"`
	theWorkers      = `"$(kubectl get machinedeployment -o name)"`
)

func (a Rollout) shell(q *quoter) Commands {
	const edit = ` # set the version to %s, and a machine template with that release's image`
	do := q.on(onManagement, `kubectl edit `+theControlPlane+edit, a.To.String())
	if c := q.Plan.Cluster; c.Workers+c.LaterWorkers > 0 && !a.SkipWorkers {
		do = append(do, q.on(onManagement, `kubectl edit `+theWorkers+edit+`, once the control plane has rolled`, a.To.String())...)
	}
	return Commands{Do: do}
}
