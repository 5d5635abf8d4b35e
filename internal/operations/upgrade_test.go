package operations

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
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

type fakeCluster []*fakeNode

func (c fakeCluster) Nodes() []clusters.Node   { return clusters.AsNodes(c) }
func (fakeCluster) Balancer() clusters.Machine { return nil }

func TestAnUpgradePassesOverSparesThatAreDown(t *testing.T) {
	cluster := fakeCluster{
		{name: "cp-0", role: clusters.ControlPlane, power: clusters.Running}, {name: "spare-0", role: clusters.Spare, power: clusters.Stopped},
		{name: "spare-1", role: clusters.Spare, power: clusters.Paused}, {name: "spare-2", role: clusters.Spare, power: clusters.Running},
	}
	var missed []string
	to, _ := release.Parse("v1.34.3")
	err := Upgrade{
		Cluster: cluster, To: to, Lone: func(context.Context, clusters.Node) {},
		Missed: func(node clusters.Node) { missed = append(missed, node.Name()) },
	}.Run(t.Context())
	if err != nil || !slices.Equal(missed, []string{"spare-0", "spare-1"}) || !slices.Contains(cluster[3].commands, "install") {
		t.Errorf("got %v; it missed %v, and ran %v on the spare that is up", err, missed, cluster[3].commands)
	}
}
