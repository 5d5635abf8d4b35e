package steps

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

type fakeNode struct {
	clusters.Node
	name     string
	role     clusters.Role
	power    clusters.Power
	commands []string
}

func (n *fakeNode) Name() string          { return n.name }
func (n *fakeNode) Role() clusters.Role   { return n.role }
func (n *fakeNode) Power() clusters.Power { return n.power }

func (n *fakeNode) Exec(_ context.Context, cmd clusters.Command) error {
	if n.power != clusters.Running {
		return errors.New("the container is not running")
	}
	n.commands = append(n.commands, cmd.Args[0])
	return nil
}

type fakeCluster []clusters.Node

func (c fakeCluster) Nodes() []clusters.Node   { return clusters.AsNodes(c) }
func (fakeCluster) Balancer() clusters.Machine { return nil }

func TestAnUpgradePassesOverSparesThatAreDown(t *testing.T) {
	up := &fakeNode{name: "spare-2", role: clusters.Spare, power: clusters.Running}
	cluster := fakeCluster{
		&fakeNode{name: "spare-0", role: clusters.Spare, power: clusters.Stopped},
		&fakeNode{name: "spare-1", role: clusters.Spare, power: clusters.Paused}, up,
	}
	x := &Executor{Cluster: &access.Cluster{Cluster: cluster}, TargetAt: func(to release.Version, _ string) evidence.Target {
		return evidence.Target{Kubernetes: to.String()}
	}}
	_, err := x.Take(t.Context(), scenario.Step{Action: KubeadmUpgrade{v1(34, 3)}}, time.Time{}, io.Discard)
	_, stopped := x.behind.Load("spare-0")
	_, paused := x.behind.Load("spare-1")
	if err != nil || !stopped || !paused || !slices.Contains(up.commands, "install") || x.Target().Kubernetes != "v1.34.3" {
		t.Errorf("got %v; it noted the spares as %t and %t, and ran %v on the one that is up", err, stopped, paused, up.commands)
	}
}
