package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "rollout", Fields: "[to=cluster.upgradeTo] [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Sets the KubeadmControlPlane's version, then waits as `waitMachines` does.",
	}, func(a fields) Rollout {
		a.Target()
		return Rollout{Patience: patience(a)}
	})
}

// Rollout asks KCP for another version. Patience, unless it is zero, makes it wait as WaitMachines does.
type Rollout struct {
	To       release.Version
	Patience time.Duration
}

func (a Rollout) String() string {
	return fmt.Sprintf("ask KCP to roll out %s%s", a.To, andWait(a.Patience))
}

func (a Rollout) Target() release.Version { return a.To }

func (a Rollout) WithTarget(to release.Version) scenario.Action { return Rollout{to, a.Patience} }

func (a Rollout) run(ctx context.Context, e env) (string, error) {
	if err := e.Managed.Rollout(ctx, a.To); err != nil {
		return "", err
	}
	target := e.TargetAt(a.To, "")
	// KCP leaves CoreDNS as it is unless it is given a tag.
	target.Images["coredns"] = e.Images(e.Plan.Cluster.Kubernetes)["coredns"]
	e.SetTarget(target)
	return WaitMachines{a.Patience}.run(ctx, e)
}

// theControlPlane spares the reader a name, in a namespace that has one cluster.
const theControlPlane = `"$(kubectl get kubeadmcontrolplane -o name)"`

func (a Rollout) shell(q *quoter) Commands {
	return Commands{Do: q.on(onManagement, `kubectl edit `+theControlPlane+` # set spec.version to %s, and a machine template with that release's image`, a.To.String())}
}
