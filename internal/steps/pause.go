package steps

import (
	"context"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "pause", Fields: "[node]", Deadline: time.Minute,
		Doc: "`capd` only. Pauses the KubeadmControlPlane or, with `node`, that node's infrastructure machine, so that its container outlives its deletion.",
	}, func(a fields) SetPaused {
		a.NeedsMachines()
		return SetPaused{a.NodeIn(a.Optional("node")), true}
	})
	registerOperation(kind{Name: "resume", Fields: "[node]", Deadline: time.Minute,
		Doc: "`capd` only. Undoes `pause`.",
	}, func(a fields) SetPaused {
		a.NeedsMachines()
		return SetPaused{a.NodeIn(a.Optional("node")), false}
	})
}

type SetPaused struct {
	Node   string
	Paused bool
}

func (a SetPaused) String() string {
	return scenario.Either(a.Paused, "pause", "resume") + scenario.Either(a.Node == "", " the KubeadmControlPlane", " the infrastructure machine of "+a.Node)
}

func (a SetPaused) run(ctx context.Context, e env) (string, error) {
	return "", e.Managed.SetPaused(ctx, e.Node(a.Node), a.Paused)
}

func (a SetPaused) shell(q *quoter) Commands {
	if a.Node != "" {
		return Commands{}
	}
	return Commands{Do: q.on(OnHost, `kubectl annotate --overwrite `+theControlPlane+` %s`, "cluster.x-k8s.io/paused"+scenario.Either(a.Paused, "=true", "-"))}
}
