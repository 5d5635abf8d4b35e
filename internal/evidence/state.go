package evidence

import (
	"time"

	"github.com/relapse/relapse/internal/manifests"
)

// State is one look at a cluster.
type State struct {
	// Time is when the look began.
	Time time.Time `json:"time"`
	// Nodes are those that should be part of the cluster: no spare, and none that was reset.
	Nodes []Node     `json:"nodes" redact:"name"`
	API   Probe[API] `json:"api" redact:"name"`
	// Balancer is its answer to /readyz. It is nil in a cluster without one.
	Balancer *Probe[string] `json:"balancer,omitempty" redact:"name"`
	// ControlPlane is nil unless Cluster API runs the cluster.
	ControlPlane *Probe[ControlPlane] `json:"controlPlane,omitempty" redact:"name"`
	// Workloads are the objects that the scenario has applied and wants ready. Only an arm's last look has them.
	Workloads []Workload `json:"workloads,omitempty"`
	// OwnKubelet is true if the kubelet is a user's build, which may choose among manifests by rules of its own.
	OwnKubelet bool `json:"ownKubelet,omitempty"`
}

// Workload is an object that a scenario has applied.
type Workload struct {
	// Name is kind/name.
	Name string `json:"name" redact:"name"`
	// Unready says what it lacks, and Error why that could not be seen. Both are empty if it is ready.
	Unready string `json:"unready,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Node is what a node shows without the help of the API.
type Node struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	// Worker is true of a node that has no APIServer, no Etcd and no static pod of its own.
	Worker bool `json:"worker,omitempty"`
	// Containers are those that run now.
	Containers Probe[[]Container]      `json:"containers"`
	Manifests  Probe[manifests.Report] `json:"manifests"`
	// APIServer is the version of the node's apiserver, asked once it has answered /readyz.
	APIServer Probe[string] `json:"apiServer"`
	Etcd      Probe[Etcd]   `json:"etcd"`
	// DNS is the address that the cluster's DNS Service gives for the API's name.
	DNS Probe[string] `json:"dns"`
}

// Container is a running container as the runtime reports it.
type Container struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Namespace string    `json:"namespace"`
	Pod       string    `json:"pod"`
	PodUID    string    `json:"podUID"`
	ImageID   string    `json:"imageID"`
	Images    []string  `json:"images"`
	Created   time.Time `json:"created"`
	Sandbox   string    `json:"sandbox,omitempty"`
}

// Etcd is a member's account of itself.
type Etcd struct {
	Version string `json:"version"`
	// Leader is the leader's member id, or empty if there is none.
	Leader string `json:"leader"`
	// Errors holds alarms too.
	Errors  []string `json:"errors" redact:"text"`
	Learner bool     `json:"learner"`
	Members []Member `json:"members,omitempty"`
	// Hash is of its keys at a revision that all members were asked about.
	Hash *Probe[Hash] `json:"hash,omitempty"`
}

// Hash is a member's answer to HashKV. Two can be compared only if both of their revisions agree.
type Hash struct {
	Revision        int64  `json:"revision"`
	CompactRevision int64  `json:"compactRevision"`
	Sum             uint32 `json:"sum"`
}

// API is what the API says.
type API struct {
	// Kubelets is keyed by hostname.
	Kubelets map[string]Kubelet `json:"kubelets"`
	// MirrorHashes maps a mirror pod's namespace/name to the UID of the static pod that it stands for.
	MirrorHashes map[string]string `json:"mirrorHashes"`
	// Leases maps a kube-system lease to its last renewal.
	Leases map[string]time.Time `json:"leases"`
	// Holders maps the same leases to their holders. Those of kubeadm's controllers begin with a hostname and "_".
	Holders map[string]string `json:"holders,omitempty"`
	// Writes are relapse's own keys, as read back from etcd, which may answer while the API does not. It is nil if
	// they could not be.
	Writes map[string]string `json:"writes"`
}

// Kubelet is a Node's status.
type Kubelet struct {
	Ready   bool   `json:"ready"`
	Version string `json:"version"`
	// ControlPlane is true of a Node that has kubeadm's label.
	ControlPlane bool `json:"controlPlane,omitempty"`
}

// Running returns the running containers with this name.
func (n Node) Running(name string) []Container {
	var found []Container
	for _, container := range n.Containers.Value {
		if container.Name == name {
			found = append(found, container)
		}
	}
	return found
}

// ControlPlanes returns the nodes that are no workers.
func (s State) ControlPlanes() []Node {
	var found []Node
	for _, node := range s.Nodes {
		if !node.Worker {
			found = append(found, node)
		}
	}
	return found
}
