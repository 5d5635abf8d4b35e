package evidence

import (
	"time"

	"github.com/relapse/relapse/internal/manifests"
)

// State is one look at a cluster.
type State struct {
	Time  time.Time  `json:"time"`
	Nodes []Node     `json:"nodes"`
	API   Probe[API] `json:"api"`
}

// Node is what a node shows without the help of the API.
type Node struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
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
}

// Etcd is a member's account of itself.
type Etcd struct {
	Version string `json:"version"`
	// Leader is the leader's member id, or empty if there is none.
	Leader string `json:"leader"`
	// Errors holds alarms too.
	Errors  []string `json:"errors"`
	Learner bool     `json:"learner"`
}

// API is what the API says.
type API struct {
	// Kubelets is keyed by hostname.
	Kubelets map[string]Kubelet `json:"kubelets"`
	// MirrorHashes maps a mirror pod's namespace/name to the UID of the static pod that it stands for.
	MirrorHashes map[string]string `json:"mirrorHashes"`
	// Leases maps a kube-system lease to its last renewal.
	Leases map[string]time.Time `json:"leases"`
	// Writes are relapse's own keys, as read back.
	Writes map[string]string `json:"writes"`
}

// Kubelet is a Node's status.
type Kubelet struct {
	Ready   bool   `json:"ready"`
	Version string `json:"version"`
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
