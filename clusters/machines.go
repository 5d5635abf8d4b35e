package clusters

import (
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/release"
)

// These are the settings of Cluster API's Machines, which the provider and a bug report's steps both need.

// V1Beta2 reports whether a release of Cluster API is given objects of that version, with CAPD's Dev kinds.
func V1Beta2(clusterAPI release.Version) bool { return clusterAPI.AtLeast(11) }

// BootstrapTimeout reports whether this release of CAPD lets a slow node take more than three minutes to join.
func (s Spec) BootstrapTimeout() bool { return s.ClusterAPI.AtLeast(7) }

// OldRegistry is k8s.gcr.io for a release whose images are there, which KCP refuses unless it is told so.
func (s Spec) OldRegistry() string {
	if registry := s.Kubernetes.Registry(); registry != release.Registry {
		return registry
	}
	return ""
}

// patchesKubelet reports whether each kubeadm of the cluster takes a patch for the kubelet.
func (s Spec) patchesKubelet() bool {
	first, err := release.Parse(s.Versions["kubeadm"])
	return s.Kubernetes.AtLeast(kubeadm.KubeletPatchMinor) && (err != nil || first.AtLeast(kubeadm.KubeletPatchMinor))
}

// MachinePatches carry the settings that Cluster API has no field for. Their names put them ahead of the scenario's own.
func (s Spec) MachinePatches() map[string]string {
	patches := map[string]string{}
	if s.patchesKubelet() {
		patches["kubeletconfiguration-relapse+merge.yaml"] = s.KubeletSettings() + "failCgroupV1: false\nimageGCHighThresholdPercent: 100\n"
	}
	if s.RequestTimeout > 0 {
		patches["kube-apiserver-relapse+json.yaml"] = fmt.Sprintf("[{op: add, path: /spec/containers/0/command/-, value: --request-timeout=%s}]\n", s.RequestTimeout)
	}
	if seconds := int(s.StartupProbe.Seconds()); seconds > 0 {
		for _, pod := range kubeadm.StaticPods() {
			// A pod has upstream's four minutes all the same.
			const probe = "spec: {containers: [{name: %s, startupProbe: {initialDelaySeconds: %d, periodSeconds: %[2]d, failureThreshold: %d}}]}\n"
			patches[pod+"-probe+strategic.yaml"] = fmt.Sprintf(probe, pod, seconds, 240/seconds)
		}
	}
	return patches
}

// PostKubeadmCommand is that of a control plane, or empty. KCP looks at a new Machine as soon as kubeadm has ended, and
// if its apiserver is not ready by then, KCP comes back only after 15 s. A pod that stays unready is still KCP's to find.
func (s Spec) PostKubeadmCommand() string {
	if s.PodsReady == 0 {
		return ""
	}
	wait := Kubectl("--namespace=kube-system", "wait", "--for=condition=Ready")
	for _, pod := range kubeadm.StaticPods() {
		wait = append(wait, "pod/"+pod+"-$(hostname)")
	}
	// kubectl gives up at once on a pod that the API does not have yet.
	return fmt.Sprintf("timeout %gs sh -c 'until %s; do sleep 0.5; done' || true", s.PodsReady.Seconds(), strings.Join(wait, " "))
}

// MachineKubeletFlags has what no patch can say.
func (s Spec) MachineKubeletFlags() (flags []string) {
	// A later CAPD itself tells a kubelet to ignore the host's full disk and its swap.
	if !s.ClusterAPI.AtLeast(7) {
		flags = append(flags, "--eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%", "--fail-swap-on=false")
	}
	if s.patchesKubelet() {
		return flags
	}
	if s.FileCheckFrequency > 0 {
		flags = append(flags, "--file-check-frequency="+s.FileCheckFrequency.String())
	}
	if s.SyncFrequency > 0 {
		flags = append(flags, "--sync-frequency="+s.SyncFrequency.String())
	}
	return append(flags, "--oom-score-adj=0", "--image-gc-high-threshold=100")
}
