package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "join", Fields: "node [as]", Deadline: 8 * time.Minute,
		Doc: "Joins a spare, or a node that was reset. `as` is `worker`, the default for a `worker-N`, or `control-plane`, which needs the balancer.",
	}, func(a fields) Join {
		a.NeedsKubeadm("scale")
		node, role := a.Node(), a.Optional("as").OneOf("control-plane", "worker")
		action := Join{node, role == "worker" || role == "" && scenario.IsWorker(node)}
		a.Demand(a.Value, func(s scenario.Scope) error {
			if !action.Worker && !s.Cluster.CanGrow() {
				return errors.New("a control plane joins through the balancer, which needs cluster.controlPlanes above 1 or cluster.spares above 0")
			}
			return nil
		})
		return action
	})
}

type Join struct {
	Node   string
	Worker bool
}

func (a Join) String() string {
	if a.Worker {
		return fmt.Sprintf("join %s as a worker", a.Node)
	}
	return fmt.Sprintf("join %s as a control plane", a.Node)
}

func (a Join) run(ctx context.Context, e env) (string, error) {
	if _, behind := e.behind.LoadAndDelete(a.Node); behind {
		now, err := release.Parse(e.Target().Kubernetes)
		if err == nil {
			err = upgradeSpare(ctx, e.Node(a.Node), now, e.log)
		}
		if err != nil {
			return "", err
		}
	}
	if a.Worker {
		return "", e.joiner().Join(ctx, a.Node, clusters.Worker, e.log)
	}
	// kubeadm gives it the release's etcd, whatever the others run.
	target := e.Target()
	if now, err := release.Parse(target.Kubernetes); err == nil && now != e.Plan.Cluster.Kubernetes {
		joined := map[string]string{a.Node: e.Images(now)["etcd"]}
		maps.Copy(joined, target.Etcd)
		target.Etcd = joined
		e.SetTarget(target)
	}
	return "", e.joiner().Join(ctx, a.Node, clusters.ControlPlane, e.log)
}
