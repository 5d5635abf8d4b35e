package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse/relapse/internal/kubeadm"
)

// checkEdits names settings and never shows their values, which may be secrets.
func checkEdits(_ context.Context, n *node) (problems []string, err error) {
	stored, storedErr := n.stored()
	pods, err := n.pods()
	if err := errors.Join(storedErr, err); err != nil {
		return nil, err
	}
	for _, program := range kubeadm.StaticPods() {
		if pod, has := pods[program]; has && stored.Has(kubeadm.Cluster) {
			if edits := podEdits(pod, stored); len(edits) > 0 {
				problems = append(problems, fmt.Sprintf("An upgrade writes %s.yaml anew from the ConfigMap kubeadm-config, which differs in %s. To keep the node's, put them there or give kubeadm --patches.",
					program, strings.Join(edits, ", ")))
			}
		} else if has {
			err = errors.New("the ClusterConfiguration is not known")
		}
	}
	edits, kubeletErr := kubeletEdits(n, stored)
	if len(edits) > 0 {
		problems = append(problems, fmt.Sprintf("An upgrade writes %s anew from the ConfigMap kubelet-config, which differs in %s. To keep the node's, put them there or give kubeadm --patches.",
			kubeadm.KubeletConfigFile, strings.Join(edits, ", ")))
	}
	return problems, errors.Join(err, kubeletErr)
}

func podEdits(pod corev1.Pod, stored *kubeadm.Config) (edits []string) {
	flags, configured := kubeadm.FlagsOf(pod), stored.Flags(pod.Name)
	for _, name := range append(kubeadm.Edited(flags, configured), kubeadm.Missing(pod.Name, flags, nil)...) {
		// With that in its configuration, kubeadm itself leaves the flag out.
		if name != "authorization-mode" || kubeadm.ValueOf(configured, "authorization-config") == "" {
			edits = append(edits, "--"+name)
		}
	}
	// These are kubeadm's own flags, whose values come from other fields of its configuration.
	if dir := kubeadm.ValueOf(flags, "data-dir"); pod.Name == kubeadm.Etcd && kubeadm.ValueOf(configured, "data-dir") == "" && kubeadm.OnNode(dir, kubeadm.MountsOf(pod)) != path.Clean(stored.EtcdData()) {
		edits = append(edits, "the place of etcd's data")
	}
	for name, want := range map[string]string{"service-cluster-ip-range": stored.ServiceSubnet(), "cluster-cidr": stored.PodSubnet()} {
		if has := kubeadm.ValueOf(flags, name); has != "" && has != want && kubeadm.ValueOf(configured, name) == "" {
			edits = append(edits, "--"+name)
		}
	}
	slices.Sort(edits)
	for _, mount := range stored.AddedMounts(pod) {
		edits = append(edits, "the mount "+mount.MountPath)
	}
	for _, variable := range stored.AddedVariables(pod) {
		edits = append(edits, "the variable "+variable.Name)
	}
	if len(pod.Spec.Containers[0].Resources.Limits) > 0 || !kubeadm.HasDefaultRequests(pod) {
		edits = append(edits, "the resources")
	}
	if len(pod.Spec.Containers) > 1 || len(pod.Spec.InitContainers) > 0 {
		edits = append(edits, "the other containers")
	}
	return edits
}

// ownOfNode are the fields that kubeadm sets for each node apart.
var ownOfNode = []string{"containerRuntimeEndpoint", "resolvConf"}

func kubeletEdits(n *node, stored *kubeadm.Config) (edits []string, err error) {
	if !stored.Has(kubeadm.Kubelet) {
		return nil, errors.New("the ConfigMap kubelet-config is not known")
	}
	text, err := n.Read(kubeadm.KubeletConfigFile)
	was, is := kubeadm.Settings{}, kubeadm.Settings{}
	if err := errors.Join(err, was.AddKubelet(stored.Fields(kubeadm.Kubelet)), is.AddKubelet([]byte(text))); err != nil {
		return nil, err
	}
	delete(is, "apiVersion")
	delete(is, "kind")
	// A field that only the ConfigMap has may be a newer release's default.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(is)), func(name string) bool { return was[name] == is[name] || slices.Contains(ownOfNode, name) }), nil
}
