// Package clusters is the interfaces and plain types through which clusters are made and used. It knows nothing of scenarios.
package clusters

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/netip"
	"path"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/agent"
)

// Cluster is a running cluster.
type Cluster interface {
	// Nodes lists the nodes, joined or not, the first control plane first.
	Nodes() []Node
	// Balancer is nil in a cluster that can have only one control plane.
	Balancer() Machine
}

// Machine is a node or the balancer. Everything goes through the machine, since the API is often what is down.
type Machine interface {
	// Name is what scenarios call it, such as cp-0.
	Name() string
	// Hostname is what Kubernetes calls it.
	Hostname() string
	// Addresses has the IPv4 address first. They outlast a restart.
	Addresses() []netip.Addr
	Agent() *agent.Client
	// Console writes what the machine printed, even if it has since died.
	Console(ctx context.Context, out io.Writer) error
}

// Node is a machine that can run a kubelet.
type Node interface {
	Machine
	Role() Role
	// Exec runs a program on the node. No shell reads the arguments.
	Exec(ctx context.Context, cmd Command) error
	// Salvage runs a program beside a node that is stopped or paused. Of the node's files it sees only /var, read-only.
	Salvage(ctx context.Context, cmd Command) error
	// CopyOut writes a tar archive of a directory of such a node.
	CopyOut(ctx context.Context, dir string, out io.Writer) error
	// Inspect writes the engine's description of the node.
	Inspect(ctx context.Context, out io.Writer) error
	// Power is what SetPower last asked for. Status asks the engine, and also says since when the node has been up.
	Power() Power
	SetPower(ctx context.Context, to Power) error
	Status(ctx context.Context) (Power, time.Time, error)
}

// Role is what a node has joined the cluster as.
type Role string

// A node that has not joined, or was reset, is a Spare.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
	Spare        Role = "spare"
)

// Power is a node's state, in Docker's words.
type Power string

// The states that a node can be put in.
const (
	Running Power = "running"
	Paused  Power = "paused"
	Stopped Power = "exited"
)

// Absent is a node whose Machine Cluster API has not made yet, or has deleted. It is a Spare meanwhile.
const Absent Power = "absent"

// Places on a node.
const (
	Manifests = "/etc/kubernetes/manifests"
	// Patches has kubeadm's patches. Those whose name holds StartSuffix last only until the first upgrade.
	Patches     = "/kind/relapse/patches"
	StartSuffix = "-start"
)

// PodLabel is on each pod that a step starts, with the pod's name for a value.
const PodLabel = "relapse/pod"

// ControllersMark is the API's path of an object that the controller manager makes once all its controllers have
// started. Until then it exits if the API goes away. A snapshot lacks the object.
const ControllersMark = "/api/v1/namespaces/kube-node-lease/configmaps/kube-root-ca.crt"

// DiskControl is the socket that switches the faults of the disk at a path.
func DiskControl(mountpoint string) string {
	return path.Join("/run", fmt.Sprintf("relapse-disk-%.6x.sock", sha256.Sum256([]byte(mountpoint))))
}

// Command is a program to run on a node.
type Command struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Quick lets the agent run it, for a fraction of the engine's CPU time. It has to be short, with little input, and
	// safe to repeat: if the agent dies before it has printed anything, the engine runs it again.
	Quick bool
}

// Quick returns the node with that set in each of its commands.
func Quick(node Node) Node { return quick{node} }

type quick struct{ Node }

func (q quick) Exec(ctx context.Context, cmd Command) error {
	cmd.Quick = true
	return q.Node.Exec(ctx, cmd)
}

// Find returns the node that scenarios call name, or nil.
func Find(cluster Cluster, name string) Node {
	for _, node := range cluster.Nodes() {
		if node.Name() == name {
			return node
		}
	}
	return nil
}

// With returns the nodes that have one of the roles.
func With(cluster Cluster, roles ...Role) []Node {
	return slices.DeleteFunc(cluster.Nodes(), func(node Node) bool { return !slices.Contains(roles, node.Role()) })
}

// Admin is the node to run kubectl on: the first control plane that is up.
func Admin(cluster Cluster) Node {
	for _, node := range With(cluster, ControlPlane) {
		if node.Power() == Running {
			return node
		}
	}
	return cluster.Nodes()[0]
}

// AsNodes is a provider's own nodes as Cluster.Nodes returns them, in a list that the caller may change.
func AsNodes[T Node](own []T) []Node {
	all := make([]Node, len(own))
	for i, node := range own {
		all[i] = node
	}
	return all
}
