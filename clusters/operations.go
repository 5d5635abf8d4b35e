package clusters

import (
	"context"
	"io"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
)

// Joiner is a cluster whose nodes come and go by kubeadm.
type Joiner interface {
	// Join runs kubeadm join on a node that is not part of the cluster.
	Join(ctx context.Context, name string, role Role, log io.Writer) error
	// Reset runs kubeadm reset, which also removes the node's etcd member. It leaves the Node object.
	Reset(ctx context.Context, name string, log io.Writer) error
	// InitAgain runs kubeadm reset and kubeadm init on the only node. Its certificates and etcd's data stay.
	InitAgain(ctx context.Context, log io.Writer) error
	// GiveUp stops counting a node that is down as part of the cluster.
	GiveUp(name string) error
}

// HealthCheck is a MachineHealthCheck of all the Machines that have a role.
type HealthCheck struct {
	Of Role
	// UnreadyFor is how long a Node may not be Ready, and Startup how long a Machine may have none.
	UnreadyFor, Startup time.Duration
}

// Pod is one that runs.
type Pod struct {
	Node          Node
	Name, Address string
}

// Managed is a cluster that Cluster API runs. Its methods ask for a change, and wait for none.
type Managed interface {
	// Management is the node that the managers run on. It is nil in a cluster that manages itself.
	Management() Node
	// ControlPlane reads the KubeadmControlPlane, the MachineDeployment and their Machines.
	ControlPlane(ctx context.Context) (evidence.ControlPlane, error)
	Rollout(ctx context.Context, to release.Version) error
	// RolloutWorkers follows a Rollout to the same release.
	RolloutWorkers(ctx context.Context, to release.Version) error
	Scale(ctx context.Context, of Role, replicas int) error
	DeleteMachine(ctx context.Context, node Node) error
	AddHealthCheck(ctx context.Context, check HealthCheck) error
	// SetPaused acts on a node's infrastructure machine or, if node is nil, on the KubeadmControlPlane.
	SetPaused(ctx context.Context, node Node, paused bool) error
	// SetHook puts a deletion hook on a node's Machine, or takes it off. phase is pre-drain or pre-terminate.
	SetHook(ctx context.Context, node Node, phase string, on bool) error
	// ManagerArgs returns a manager's arguments, or an error until only ready pods with those are left.
	ManagerArgs(ctx context.Context, manager string) ([]string, error)
	// SetManagerArgs replaces the manager's pods.
	SetManagerArgs(ctx context.Context, manager string, args []string) error
	// ManagerPod is a manager's only pod, or the one that was the last to hold its lease.
	ManagerPod(ctx context.Context, manager string) (Pod, error)
	// Goroutines returns the stack of each goroutine of that pod.
	Goroutines(ctx context.Context, manager string) ([]byte, error)
	// HoldKCP lets each of KCP's writes to the management cluster wait for reached, which may make it fail. That is not called
	// after release. A write is named as a moment is.
	HoldKCP(ctx context.Context, reached func(write string) (fails bool)) (release func(), err error)
	// Trouble is the first failure to make a container. The host is to blame for that, and not Cluster API.
	Trouble() error
	// Surplus names the Machines beyond those that were planned for. They get no container.
	Surplus() []string
	// Objects returns the cluster's Cluster API objects as YAML. It leaves out Secrets.
	Objects(ctx context.Context) ([]byte, error)
}

// All returns a cluster's nodes, and its management node if it has one.
func All(cluster Cluster) []Node {
	if managed, is := cluster.(Managed); is && managed.Management() != nil {
		return append(cluster.Nodes(), managed.Management())
	}
	return cluster.Nodes()
}
