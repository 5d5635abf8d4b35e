package scenario

import (
	"time"

	"github.com/relapse/relapse/internal/release"
)

// WaitSettled waits until the control plane has been ready and unchanged for Quiet.
type WaitSettled struct{ Quiet time.Duration }

// WaitFor waits for an event.
type WaitFor struct{ Condition Condition }

// Observe does nothing while the observers watch, so that a signature can say what stayed true.
type Observe struct{ For time.Duration }

// Heal undoes the fault of an earlier step, and confirms that it is gone.
type Heal struct{ Step string }

// KubeadmUpgrade upgrades the nodes one after another.
type KubeadmUpgrade struct{ To release.Version }

// Drain cordons a node and evicts its pods.
type Drain struct{ Node string }

// Uncordon lets a node take pods again.
type Uncordon struct{ Node string }

// Join runs kubeadm join on a spare, or on a node that was reset.
type Join struct {
	Node   string
	Worker bool
}

// Reset runs kubeadm reset on a node and deletes its Node.
type Reset struct{ Node string }

// ForgetNode deletes the Node of a node that is down for good. Its etcd member stays.
type ForgetNode struct{ Node string }

// PortForward asks a node's etcd for its health through kubectl port-forward.
type PortForward struct{ Node string }

// StartPod runs a pod that does nothing, and takes Shutdown to stop.
type StartPod struct {
	Node, Name string
	Shutdown   time.Duration
}

// StartElector runs a leader-election client in a pod, and waits until it holds the lease kube-system/Name.
// Its first connection goes to the apiserver on Via, and any later one to the kubernetes Service.
type StartElector struct{ Node, Name, Via string }

// PruneCgroup removes a static pod's cpuset cgroup if no process is in it.
type PruneCgroup struct{ Node, Pod string }

// SnapshotEtcdData copies a member's data directory, as a snapshot of its disk would.
type SnapshotEtcdData struct{ Node string }
