package manifests

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

func podYAML(namespace, name, image string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata:
  namespace: %s
  name: %s
spec:
  containers:
  - name: main
    image: %s
`, namespace, name, image)
}

var etcdYAML = podYAML("kube-system", "etcd", "etcd:3.6")

const etcdJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "kube-system", "name": "etcd"},
"spec": {"containers": [{"name": "main", "image": "etcd:3.6"}]}}`

func etcdWith(old, replacement string) string { return strings.Replace(etcdYAML, old, replacement, 1) }

func inUTF16(s string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestDecodeAccepts(t *testing.T) {
	const etcd = "kube-system/etcd [etcd:3.6]"
	tests := []struct{ name, data, want string }{
		{"YAML", etcdYAML, etcd},
		{"JSON", "\n " + etcdJSON, etcd},
		{"CRLF", strings.ReplaceAll(etcdYAML, "\n", "\r\n"), etcd},
		{"byte order mark", "\ufeff" + etcdYAML, etcd},
		{"byte order mark before JSON", "\ufeff" + etcdJSON, etcd},
		{"UTF-16", inUTF16(etcdYAML), etcd},
		{"first document only", "---\n" + etcdYAML + "---\n" + podYAML("a", "b", "c"), etcd},
		{"unknown field", etcdYAML + "extra: [1]\n", etcd},
		{"kind in another case", etcdWith("kind:", "Kind:"), etcd},
		{"namespace in another case", etcdWith("namespace:", "Namespace:"), "default/etcd [etcd:3.6]"},
		{"null namespace", podYAML("", "etcd", "x"), "default/etcd [x]"},
		{"a repeated YAML key replaces", etcdYAML + "metadata: {name: other}\n", "default/other [etcd:3.6]"},
		{"a repeated JSON key merges", strings.TrimSuffix(etcdJSON, "}") + `, "metadata": {"name": "other"}}`, "kube-system/other [etcd:3.6]"},
		{"a name that the node's name completes", podYAML("a", "b-", "x"), "a/b- [x]"},
		{"init container", etcdYAML + "  initContainers: [{name: init, image: busybox}]\n", "kube-system/etcd [busybox etcd:3.6]"},
		{"just under the limit", etcdJSON + strings.Repeat(" ", sizeLimit-1-len(etcdJSON)), etcd},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			pod, err := decode([]byte(tt.data))
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprintf("%s/%s %v", pod.metadata.namespace, pod.metadata.name, pod.images()); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestDecodeRejects(t *testing.T) {
	tests := []struct{ name, data, want string }{
		{"empty", "", "empty"},
		{"empty first document", "---\n---\n" + etcdYAML, "empty"},
		{"prose", "do not edit", "not a Kubernetes object"},
		{"binary", "\x1f\x8b\x08\x00", "not YAML"},
		{"flow-style YAML", "{apiVersion: v1, kind: Pod}", "not JSON"},
		{"text after JSON", etcdJSON + "\n# note", "not JSON"},
		{"list", etcdWith("kind: Pod", "kind: PodList"), "not a v1 Pod"},
		{"no version", etcdWith("apiVersion: v1", ""), "not a v1 Pod"},
		{"metadata in another case", etcdWith("metadata:", "Metadata:"), "no metadata.name"},
		{"metadata is a list", etcdYAML + "metadata: []\n", "metadata: not a mapping"},
		{"numeric name", podYAML("a", "12", "x"), "metadata: name: unexpected number"},
		{"upper-case name", podYAML("a", "Etcd", "x"), `name "Etcd"`},
		{"dotted namespace", podYAML("a.b", "etcd", "x"), `namespace "a.b"`},
		{"no containers", etcdWith("containers:", "Containers:"), "no spec.containers"},
		{"null container", etcdYAML + "  - null\n", "a container has no name"},
		{"bad container name", etcdWith("main", "a_b"), `container name "a_b"`},
		{"repeated container", etcdYAML + "  - {name: main, image: x}\n", "two containers"},
		{"no image", podYAML("a", "etcd", ""), "has no image"},
		{"at the limit", etcdJSON + strings.Repeat(" ", sizeLimit-len(etcdJSON)), "10 MiB"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if _, err := decode([]byte(tt.data)); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want one with %q", err, tt.want)
			}
		})
	}
}
