package manifests

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestWhatBreaksAnUpgradeIsAProblem(t *testing.T) {
	const gone = "gone"
	healthy := map[string]string{}
	for _, component := range kubeadmComponents() {
		healthy[component+".yaml"] = podYAML("kube-system", component, "x")
	}
	noControlPlane := func(file, data string) map[string]string {
		return map[string]string{"kube-apiserver.yaml": gone, "kube-controller-manager.yaml": gone, "kube-scheduler.yaml": gone, file: data}
	}
	for name, test := range map[string]struct {
		changes map[string]string
		want    string
	}{
		"a control plane":      {nil, "[]"},
		"external etcd":        {map[string]string{"etcd.yaml": gone}, "[]"},
		"a host of etcd alone": {noControlPlane("notes", "text"), "[]"},
		"a worker":             {noControlPlane("etcd.yaml", gone), "[]"},
		"broken beside a copy": {map[string]string{"etcd.yaml": "text", "etcd.yaml.bak": etcdYAML}, "[{etcd.yaml defines no pod: not a Kubernetes object etcd.yaml.bak}]"},
		"a lone copy":          {map[string]string{"etcd.yaml": gone, "etcd.yaml.bak": etcdYAML}, "[{etcd.yaml is missing etcd.yaml.bak}]"},
		"empty":                {map[string]string{"kube-apiserver.yaml": ""}, "[{kube-apiserver.yaml defines no pod: the first YAML document is empty }]"},
		"another namespace":    {map[string]string{"etcd.yaml": podYAML("", "etcd", "x")}, "[{etcd.yaml defines default/etcd, not kube-system/etcd }]"},
		"a missing component":  {map[string]string{"kube-scheduler.yaml": gone}, "[{kube-scheduler.yaml is missing }]"},
		"one broken component alone": {noControlPlane("kube-scheduler.yaml", "text"),
			"[{kube-apiserver.yaml is missing } {kube-controller-manager.yaml is missing } {kube-scheduler.yaml defines no pod: not a Kubernetes object }]"},
		"a mount without its volume": {map[string]string{"etcd.yaml": etcdYAML + "    volumeMounts: [{name: data, mountPath: /data}]\n"},
			`[{etcd.yaml defines no pod: invalid pod: container "main" mounts "data", which is not among the volumes }]`},
		"a mount with its volume":  {map[string]string{"etcd.yaml": etcdYAML + "    volumeMounts: [{name: data, mountPath: /data}]\n  volumes: [{name: data}]\n"}, "[]"},
		"a repeated volume":        {map[string]string{"etcd.yaml": etcdYAML + "  volumes: [{name: data}, {name: data}]\n"}, `[{etcd.yaml defines no pod: invalid pod: two volumes are named "data" }]`},
		"a flag read as a mapping": {map[string]string{"etcd.yaml": etcdYAML + "    command:\n    - --name: a\n"}, "[{etcd.yaml defines no pod: invalid pod: json: cannot unmarshal object"},
	} {
		contents := maps.Clone(healthy)
		maps.Copy(contents, test.changes)
		var files []File
		for file, data := range contents {
			if data != gone {
				files = append(files, File{file, []byte(data)})
			}
		}
		if got := fmt.Sprint(Resolve(files).Problems()); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
