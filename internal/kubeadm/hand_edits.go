package kubeadm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// AddedMounts are those of a static pod that neither kubeadm nor this configuration gives it.
func (c *Config) AddedMounts(pod corev1.Pod) []Mount {
	configured := c.Mounts(pod.Name)
	return slices.DeleteFunc(MountsOf(pod), func(mount Mount) bool { return mount.IsKubeadms() || slices.Contains(configured, mount) })
}

// AddedVariables are the same among its variables.
func (c *Config) AddedVariables(pod corev1.Pod) []corev1.EnvVar {
	configured := c.Variables(pod.Name)
	return slices.DeleteFunc(slices.Clone(pod.Spec.Containers[0].Env), func(variable corev1.EnvVar) bool {
		return NamesProxy(variable) || slices.Contains(configured, variable.Name)
	})
}

// NamesProxy reports whether a variable is one that kubeadm passes on from its own shell.
func NamesProxy(variable corev1.EnvVar) bool {
	return strings.HasSuffix(strings.ToLower(variable.Name), "_proxy")
}
