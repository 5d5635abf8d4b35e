package framework

import (
	"context"
	"io"

	"k8s.io/client-go/rest"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
)

// Cluster is a live cluster whose arms have been judged. It lasts until the function that was given it returns.
type Cluster struct {
	// Arm is the last arm that ran on it: ControlArm, RecoveryArm, or FaultArm if there was no recovery.
	Arm string
	// Result is the plan's so far. It has the verdict of that arm, and of those before it.
	Result Result
	// Nodes has the nodes that exist, joined or not. Their Log discards.
	Nodes []Node
	// Management is the cluster that Cluster API runs on, or nil if there is none.
	Management *Cluster

	admin clusters.Node
}

// RESTConfig reaches the apiserver of the first control plane that is up, from the host and as the administrator.
// It needs no published port, and writes no key to a file. Exec, attach and port-forward do not work through it.
func (c *Cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	return access.AdminConfig(ctx, c.admin)
}

func newCluster(live clusters.Cluster, arm string, result Result) *Cluster {
	c := &Cluster{Arm: arm, Result: result, admin: clusters.Admin(live)}
	for _, node := range live.Nodes() {
		if node.Power() != clusters.Absent {
			c.Nodes = append(c.Nodes, newNode(node))
		}
	}
	if managed, is := live.(clusters.Managed); is {
		node := managed.Management()
		c.Management = &Cluster{Arm: arm, Result: result, Nodes: []Node{newNode(node)}, admin: node}
	}
	return c
}

func newNode(node clusters.Node) Node {
	return Node{
		Name: node.Name(), Hostname: node.Hostname(), Log: io.Discard, Dial: node.Agent().Dial,
		Exec: func(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
			return clusters.Collect(ctx, node, clusters.Command{Args: clusters.Until(ctx, args), Stdin: stdin})
		},
	}
}
