package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "partition", Fields: "nodes", Deadline: time.Minute,
		Doc: "Cuts a list of distinct nodes off from the others, of which there has to be one.",
	}, func(a fields) Partition {
		var action Partition
		nodes := a.Required("nodes")
		for _, item := range nodes.Items("a node") {
			node := a.NodeIn(item)
			if slices.Contains(action.Nodes, node) {
				item.Failf("duplicate node %s", scenario.Quote(node))
			}
			action.Nodes = append(action.Nodes, node)
		}
		if len(action.Nodes) == 0 {
			nodes.Failf("nodes needs at least one node")
		}
		a.Demand(nodes, func(s scenario.Scope) error {
			if len(action.Nodes) == len(s.Cluster.NodeNames()) {
				return errors.New("nodes must leave at least one node on the other side")
			}
			return nil
		})
		return action
	})
}

type Partition struct{ Nodes []string }

func (a Partition) String() string {
	return fmt.Sprintf("cut %s off from the other nodes", scenario.List(a.Nodes))
}

// partition gives each node a wrong link address for the nodes of the other side. Unlike a rule on their addresses,
// that also loses what is routed to their pods.
type partition struct{ sides [2][]clusters.Node }

func (a Partition) fault(e env) Fault {
	var p partition
	for _, node := range e.Nodes() {
		if node.Power() == clusters.Absent {
			continue
		}
		side := 1
		if slices.Contains(a.Nodes, node.Name()) {
			side = 0
		}
		p.sides[side] = append(p.sides[side], node)
	}
	return p
}

// across visits, both ways, each address that the partition cuts a running node off from.
func (p partition) across(ctx context.Context, visit func(ctx context.Context, from, to clusters.Node, address netip.Addr) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, side := range p.sides {
		for _, from := range side {
			for _, to := range p.sides[1-i] {
				for _, address := range to.Addresses() {
					if from.Power() == clusters.Running {
						group.Go(func() error { return visit(ctx, from, to, address) })
					}
				}
			}
		}
	}
	return group.Wait()
}

func (p partition) neighbours(ctx context.Context, entry ...string) error {
	return p.across(ctx, func(ctx context.Context, from, _ clusters.Node, address netip.Addr) error {
		return clusters.Run(ctx, from, nil, append([]string{"ip", "neighbour", "replace", address.String(), "dev", "eth0"}, entry...))
	})
}

func (p partition) Inject(ctx context.Context, _ io.Writer) error {
	// Silence proves a partition only between nodes that did answer.
	if err := p.probe(ctx, refused); err != nil {
		return err
	}
	return p.neighbours(ctx, "lladdr", "02:00:00:00:00:00", "nud", "permanent")
}

func (p partition) Heal(ctx context.Context, _ io.Writer) error {
	return p.neighbours(ctx, "nud", "none")
}

func (p partition) Confirm(ctx context.Context) (string, error) {
	return "no connection across the partition gets an answer, either way", p.probe(ctx, unanswered)
}

func (p partition) ConfirmHealed(ctx context.Context) (string, error) {
	return "the two sides answer each other", p.probe(ctx, refused)
}

func (p partition) probe(ctx context.Context, want reach) error {
	for _, side := range p.sides {
		if !slices.ContainsFunc(side, func(node clusters.Node) bool { return node.Power() == clusters.Running }) {
			return errors.New("no node runs on one side of the partition")
		}
	}
	return p.across(ctx, func(ctx context.Context, from, to clusters.Node, address netip.Addr) error {
		if to.Power() != clusters.Running {
			return nil
		}
		got, err := dial(ctx, from, netip.AddrPortFrom(address, probePort))
		if err == nil && got != want {
			err = fmt.Errorf("a connection from %s to a closed port of %s %s", from.Name(), to.Name(), got)
		}
		return err
	})
}
