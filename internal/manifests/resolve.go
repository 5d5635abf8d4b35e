// Package manifests reads a directory of static pod manifests as the kubelet
// does, to find pods that more than one file defines, and files that kubeadm
// cannot upgrade. It changes nothing, and imports no cluster code.
package manifests

import (
	"cmp"
	"slices"
	"strings"
)

// File is one regular file of a manifests directory. Name has no directory part.
type File struct {
	Name string
	Data []byte
}

// Definition is what one file says about a pod.
type Definition struct {
	File string `json:"file"`
	// Images lists those of the init containers, then those of the containers.
	Images []string `json:"images"`
}

// Pod is a static pod and every file that defines it.
type Pod struct {
	Namespace string `json:"namespace"`
	// Name is as the manifest has it, without the node name that the kubelet appends.
	Name string `json:"name"`
	// Winner is the definition that the kubelet runs.
	Winner Definition `json:"winner"`
	// Shadowed holds the other definitions, sorted by file name.
	Shadowed []Definition `json:"shadowed"`
}

// Ignored is a directory entry from which the kubelet takes no pod.
type Ignored struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Report is what the kubelet makes of a directory. Its lists are never nil.
type Report struct {
	// Dir is the absolute path that Scan read, with links resolved. Resolve leaves it empty.
	Dir string `json:"dir"`
	// Pods is sorted by namespace, then name.
	Pods []Pod `json:"pods"`
	// Ignored is sorted by file name.
	Ignored []Ignored `json:"ignored"`
}

// Conflicts returns the pods that two or more files define.
func (r Report) Conflicts() []Pod {
	conflicts := []Pod{}
	for _, pod := range r.Pods {
		if len(pod.Shadowed) > 0 {
			conflicts = append(conflicts, pod)
		}
	}
	return conflicts
}

// Resolve works out which pods the kubelet takes from files, which may come in
// any order. Of the files that define one pod, the last in byte order wins.
func Resolve(files []File) Report {
	var r resolver
	for _, file := range slices.SortedStableFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(a.Name, b.Name) }) {
		r.add(file)
	}
	return r.report()
}

type podKey struct{ namespace, name string }

// resolver takes files in the order of their names, and keeps none of their data.
type resolver struct {
	definitions map[podKey][]Definition
	ignored     []Ignored
}

func (r *resolver) ignore(file, reason string) {
	r.ignored = append(r.ignored, Ignored{file, clip(reason)})
}

func (r *resolver) add(file File) {
	if hidden(file.Name) {
		r.ignore(file.Name, reasonHidden)
		return
	}
	pod, err := decode(file.Data)
	if err != nil {
		r.ignore(file.Name, err.Error())
		return
	}
	if r.definitions == nil {
		r.definitions = map[podKey][]Definition{}
	}
	key := podKey{pod.metadata.namespace, pod.metadata.name}
	r.definitions[key] = append(r.definitions[key], Definition{file.Name, pod.images()})
}

func (r *resolver) report() Report {
	report := Report{Pods: []Pod{}, Ignored: append([]Ignored{}, r.ignored...)}
	for key, all := range r.definitions {
		last := len(all) - 1
		report.Pods = append(report.Pods, Pod{key.namespace, key.name, all[last], slices.Clip(all[:last])})
	}
	slices.SortFunc(report.Pods, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return report
}

const reasonHidden = "name starts with a dot"

func hidden(name string) bool { return strings.HasPrefix(name, ".") }
