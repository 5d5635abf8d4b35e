package clusters

import (
	"context"
	"io"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
)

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
	// Goroutines writes the stack of each goroutine of a manager.
	Goroutines(ctx context.Context, manager string, out io.Writer) error
	// Trouble is the first failure to make a container. The host is to blame for that, and not Cluster API.
	Trouble() error
	// Surplus names the Machines beyond those that were planned for. They get no container.
	Surplus() []string
	// Objects writes the cluster's Cluster API objects as YAML. It leaves out Secrets.
	Objects(ctx context.Context, out io.Writer) error
}
