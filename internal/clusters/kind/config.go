package kind

import (
	"fmt"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
)

func (c *Cluster) config() *v1alpha4.Cluster {
	// The kubelet exits if it cannot lower its own OOM score, which takes a capability that nodes lack.
	kubelet := "kind: KubeletConfiguration\noomScoreAdj: 0\n"
	// From 1.35 the default is true. Setting it as soon as it exists carries it through upgrades.
	if c.Kubernetes.AtLeast(31) {
		kubelet += "failCgroupV1: false\n"
	}
	if c.FileCheckFrequency > 0 {
		kubelet += fmt.Sprintf("fileCheckFrequency: %s\n", c.FileCheckFrequency)
	}
	if c.SyncFrequency > 0 {
		kubelet += fmt.Sprintf("syncFrequency: %s\n", c.SyncFrequency)
	}
	patches := []string{kubelet}
	if c.RequestTimeout > 0 {
		patches = append(patches, fmt.Sprintf("kind: ClusterConfiguration\napiServer:\n  extraArgs:\n    request-timeout: %s\n", c.RequestTimeout))
	}
	if c.NoLeaderElection {
		const off = ":\n  extraArgs:\n    leader-elect: \"false\"\n"
		patches = append(patches, "kind: ClusterConfiguration\ncontrollerManager"+off+"scheduler"+off)
	}
	return &v1alpha4.Cluster{
		Nodes: []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}},
		// With a port given, kind does not open one on the host to find a free number. The shim publishes none.
		Networking:           v1alpha4.Networking{DisableDefaultCNI: true, PodSubnet: podSubnet, APIServerPort: 6443},
		KubeadmConfigPatches: patches,
	}
}
