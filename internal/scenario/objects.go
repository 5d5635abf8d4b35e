package scenario

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kubernetes "sigs.k8s.io/yaml"
)

// Object is a Kubernetes object, and its kind and name as kubectl takes them. One that names no namespace has default.
type Object struct{ Name, Namespace, JSON string }

// RunsPods reports whether the object is a pod, or keeps some running.
func (o Object) RunsPods() bool {
	kind, _, _ := strings.Cut(o.Name, "/")
	return slices.Contains([]string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"}, kind)
}

// KubernetesObject reads a whole manifest.
func (v Value) KubernetesObject() Object {
	var header struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	if !v.is(yaml.MappingNode, "a mapping") {
		v.Failf("%s must not be empty", v.name)
		return Object{}
	}
	text, err := yaml.Marshal(v.node)
	if err == nil {
		text, err = kubernetes.YAMLToJSON(text)
	}
	if err == nil {
		err = kubernetes.Unmarshal(text, &header)
	}
	object := Object{header.Kind + "/" + header.Metadata.Name, cmp.Or(header.Metadata.Namespace, "default"), string(text)}
	if err != nil {
		v.Failf("%s cannot be written as JSON: %v", v.name, err)
	} else if header.APIVersion == "" || !objectPattern.MatchString(object.Name) {
		v.Failf("%s needs apiVersion, kind and metadata.name", v.name)
	}
	return object
}

// YAML reads a mapping of any keys, as text.
func (v Value) YAML() string {
	if !v.is(yaml.MappingNode, "a mapping") {
		return ""
	}
	text, err := yaml.Marshal(v.node)
	if err != nil {
		v.Failf("%s cannot be read: %v", v.name, err)
	}
	return string(text)
}
