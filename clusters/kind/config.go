package kind

import (
	"fmt"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
)

// config is for kind to take all of its steps if whole is set.
func (c *Cluster) config(whole bool) *v1alpha4.Cluster {
	// The kubelet exits if it cannot lower its own OOM score, which takes a capability that nodes lack.
	kubelet := "kind: KubeletConfiguration\noomScoreAdj: 0\n"
	// From 1.35 the default is true. Setting it as soon as it exists carries it through upgrades.
	if c.Kubernetes.AtLeast(31) {
		kubelet += "failCgroupV1: false\n"
	}
	kubelet += nodes.KubeletTimers(c.FileCheckFrequency, c.SyncFrequency)
	patches := []string{kubelet}
	if c.RequestTimeout > 0 {
		patches = append(patches, fmt.Sprintf("kind: ClusterConfiguration\napiServer:\n  extraArgs:\n    request-timeout: %s\n", c.RequestTimeout))
	}
	if c.NoLeaderElection {
		const off = ":\n  extraArgs:\n    leader-elect: \"false\"\n"
		patches = append(patches, "kind: ClusterConfiguration\ncontrollerManager"+off+"scheduler"+off)
	}
	if _, tag, ok := strings.Cut(c.Images["etcd"], ":"); ok {
		patches = append(patches, fmt.Sprintf("kind: ClusterConfiguration\netcd: {local: {imageTag: %q}}\n", tag))
	}
	registration := "patches: {directory: " + clusters.Patches + "}\n"
	// Without workers, pods have to run on the control planes. kind insists on taking a lone node's taint off itself.
	if c.Workers == 0 && (!whole || len(c.nodes) > 1) {
		registration += "nodeRegistration: {taints: []}\n"
	}
	pods, services := c.Network.Subnets()
	patches = append(patches, "kind: InitConfiguration\n"+registration, "kind: JoinConfiguration\n"+registration,
		// kind is not told of IPv6, which it would look for on the Docker network.
		fmt.Sprintf("kind: ClusterConfiguration\nnetworking: {podSubnet: %q, serviceSubnet: %q}\n", pods, services))

	// With a port given, kind does not open one on the host to find a free number. The shim publishes none.
	config := &v1alpha4.Cluster{Networking: v1alpha4.Networking{APIServerPort: 6443, DisableDefaultCNI: true}, KubeadmConfigPatches: patches}
	for _, node := range c.nodes {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.NodeRole(node.declared), KubeadmConfigPatches: c.nodePatches(node)})
	}
	return config
}

func (c *Cluster) nodePatches(node *node) []string {
	if !c.DualStack {
		return nil
	}
	addresses := node.Addresses()
	patch := fmt.Sprintf("nodeRegistration:\n  kubeletExtraArgs:\n    node-ip: \"%s,%s\"\n", addresses[0], addresses[1])
	return []string{"kind: InitConfiguration\n" + patch, "kind: JoinConfiguration\n" + patch}
}
