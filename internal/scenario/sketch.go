package scenario

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// Sketch is a rehearsal that a command writes. It has only the fields that those need.
type Sketch struct {
	APIVersion string                  `json:"apiVersion"`
	Kind       string                  `json:"kind"`
	Name       string                  `json:"name"`
	Summary    string                  `json:"summary,omitempty"`
	Secrets    map[string]SketchSecret `json:"secrets,omitempty"`
	Cluster    SketchCluster           `json:"cluster"`
	Arrange    []SketchStep            `json:"arrange,omitempty"`
}

// The parts of a Sketch, each as the file has it.
type (
	SketchSecret struct {
		Generate int `json:"generate"`
	}
	SketchCluster struct {
		Kubernetes    string       `json:"kubernetes"`
		UpgradeTo     []string     `json:"upgradeTo"`
		ControlPlanes int          `json:"controlPlanes,omitempty"`
		Workers       int          `json:"workers,omitempty"`
		Etcd          string       `json:"etcd,omitempty"`
		KubeadmConfig string       `json:"kubeadmConfig,omitempty"`
		Files         []SketchFile `json:"files,omitempty"`
		Images        []string     `json:"images,omitempty"`
	}
	SketchFile struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	SketchStep struct {
		Apply       *SketchApply       `json:"apply,omitempty"`
		EditPod     *SketchPodEdit     `json:"editPod,omitempty"`
		EditKubelet *SketchKubeletEdit `json:"editKubelet,omitempty"`
		WaitSettled *SketchWait        `json:"waitSettled,omitempty"`
	}
	SketchApply struct {
		Files []string `json:"files"`
	}
	SketchPodEdit struct {
		Node    string       `json:"node"`
		Pod     string       `json:"pod"`
		Flags   []string     `json:"flags,omitempty"`
		Without []string     `json:"without,omitempty"`
		Patch   *SketchPatch `json:"patch,omitempty"`
	}
	SketchPatch struct {
		Spec corev1.PodSpec `json:"spec"`
	}
	SketchKubeletEdit struct {
		Node   string          `json:"node"`
		Config json.RawMessage `json:"config,omitempty"`
		Flags  []string        `json:"flags,omitempty"`
	}
	SketchWait struct {
		Quiet string `json:"quiet"`
	}
)

// NewSketch has no cluster yet.
func NewSketch(name string) Sketch {
	return Sketch{APIVersion: apiVersion, Kind: KindRehearsal, Name: name, Secrets: map[string]SketchSecret{}}
}

// YAML writes the file, with some comments of one line each on top. It goes through JSON, which Kubernetes' types are made for.
func (s Sketch) YAML(comments []string) ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	roots, err := documents(text)
	if err != nil {
		return nil, err
	}
	unstyle(roots[0])
	text, err = encode(roots[0])
	return append([]byte(strings.Join(Each(comments, func(line string) string { return "# " + line + "\n" }), "")), text...), err
}

// unstyle takes away the braces and quotes of JSON.
func unstyle(node *yaml.Node) {
	node.Style = 0
	for _, inner := range node.Content {
		unstyle(inner)
	}
}
