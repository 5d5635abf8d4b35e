// Package manifests reads a directory of static pod manifests as the kubelet
// does, to find pods that more than one file defines. It changes nothing, and
// imports no cluster code and no Kubernetes API types.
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
	type podKey struct{ namespace, name string }

	report := Report{Pods: []Pod{}, Ignored: []Ignored{}}
	definitions := map[podKey][]Definition{}
	byName := func(a, b File) int { return cmp.Compare(a.Name, b.Name) }
	for _, file := range slices.SortedStableFunc(slices.Values(files), byName) {
		if hidden(file.Name) {
			report.Ignored = append(report.Ignored, Ignored{file.Name, reasonHidden})
			continue
		}
		pod, err := decode(file.Data)
		if err != nil {
			report.Ignored = append(report.Ignored, Ignored{file.Name, err.Error()})
			continue
		}
		key := podKey{pod.metadata.namespace, pod.metadata.name}
		definitions[key] = append(definitions[key], Definition{file.Name, pod.images()})
	}

	for key, all := range definitions {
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
