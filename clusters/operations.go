package clusters

import (
	"context"
	"io"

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

// Managed is a cluster that Cluster API runs. Its methods ask for a change, and wait for none.
type Managed interface {
	// Management is the node that the managers run on.
	Management() Node
	// ControlPlane reads the KubeadmControlPlane and its Machines.
	ControlPlane(ctx context.Context) (evidence.ControlPlane, error)
	Rollout(ctx context.Context, to release.Version) error
	Scale(ctx context.Context, replicas int) error
	// SetPaused acts on a node's infrastructure machine or, if node is nil, on the KubeadmControlPlane.
	SetPaused(ctx context.Context, node Node, paused bool) error
	// SetHook puts a deletion hook on a node's Machine, or takes it off. phase is pre-drain or pre-terminate.
	SetHook(ctx context.Context, node Node, phase string, on bool) error
	// ManagerArgs returns a manager's arguments, or an error until only a ready pod with those is left.
	ManagerArgs(ctx context.Context, manager string) ([]string, error)
	// SetManagerArgs replaces the manager's pod.
	SetManagerArgs(ctx context.Context, manager string, args []string) error
	// Goroutines returns the stack of each goroutine of a manager.
	Goroutines(ctx context.Context, manager string) ([]byte, error)
	// Trouble is the first failure to make a container. The host is to blame for that, and not Cluster API.
	Trouble() error
	// Surplus names the Machines beyond those that were planned for. They get no container.
	Surplus() []string
	// Objects returns the cluster's Cluster API objects as YAML. It leaves out Secrets.
	Objects(ctx context.Context) ([]byte, error)
}
