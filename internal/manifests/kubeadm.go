package manifests

import (
	"fmt"
	"slices"
)

const (
	kubeadmNamespace = "kube-system"
	etcd             = "etcd"
)

// controlPlane has the components whose files kubeadm upgrade requires. etcd may run elsewhere, or alone.
var controlPlane = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func kubeadmComponents() []string { return append([]string{etcd}, controlPlane...) }

// Problem is a file that kubeadm upgrade reads and rewrites, and that does not define its component.
type Problem struct {
	// File is COMPONENT.yaml.
	File   string `json:"file"`
	Reason string `json:"reason"`
	// Runs is the file from which the kubelet takes the component instead, or empty if there is none.
	Runs string `json:"runs"`
}

// Problems returns those of a report, in the order of their files. The list is never nil.
func (r Report) Problems() []Problem {
	problems := []Problem{}
	for _, component := range kubeadmComponents() {
		problem := Problem{File: component + ".yaml"}
		pod, defined := r.component(component)
		if defined {
			problem.Runs = pod.Winner.File
		}
		ignored := slices.IndexFunc(r.Ignored, func(i Ignored) bool { return i.File == problem.File })
		switch other := slices.IndexFunc(r.Pods, func(p Pod) bool { return p.definedBy(problem.File) }); {
		case pod.definedBy(problem.File):
			continue
		case ignored >= 0:
			problem.Reason = "defines no pod: " + r.Ignored[ignored].Reason
		case other >= 0:
			problem.Reason = fmt.Sprintf("defines %s/%s, not %s/%s", r.Pods[other].Namespace, r.Pods[other].Name, kubeadmNamespace, component)
		case defined, component != etcd && r.isControlPlane():
			problem.Reason = "is missing"
		default:
			continue
		}
		problems = append(problems, problem)
	}
	return problems
}

func (r Report) component(name string) (Pod, bool) {
	for _, pod := range r.Pods {
		if pod.Namespace == kubeadmNamespace && pod.Name == name {
			return pod, true
		}
	}
	return Pod{}, false
}

// isControlPlane reports whether there is a pod or a file of any of its components.
func (r Report) isControlPlane() bool {
	return slices.ContainsFunc(controlPlane, func(component string) bool {
		_, defined := r.component(component)
		return defined || slices.ContainsFunc(r.Ignored, func(i Ignored) bool { return i.File == component+".yaml" }) ||
			slices.ContainsFunc(r.Pods, func(p Pod) bool { return p.definedBy(component + ".yaml") })
	})
}

func (p Pod) definedBy(file string) bool {
	return slices.ContainsFunc(p.definitions(), func(d Definition) bool { return d.File == file })
}

func (p Pod) managedByKubeadm() bool {
	return p.Namespace == kubeadmNamespace && slices.Contains(kubeadmComponents(), p.Name)
}
