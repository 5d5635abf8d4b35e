package explore

import (
	"maps"
	"testing"
)

func TestEndStatesAreGroupedByTheirKindsOfDifference(t *testing.T) {
	const (
		proxy, dns       = "daemonset/kube-proxy image", "deployment/coredns image"
		api, scheduler   = "cp-0 kube-apiserver image", "cp-1 kube-scheduler image"
		serving, clients = "cp-0 /etc/kubernetes/pki/apiserver.crt", "cp-2 /etc/kubernetes/admin.conf"
	)
	sound := Sound{EndState: map[string]string{proxy: "a/b:2", dns: "a/b:2", api: "a/b:2", scheduler: "a/b:2", serving: "renewed", clients: "renewed"}}
	groups := [][]map[string]string{
		{{proxy: "a/b:1"}},
		{{proxy: ""}},
		{{dns: "a/b:1"}},
		{{api: "a/b:1"}, {scheduler: "a/b:1"}, {api: "a/b:1", scheduler: "a/b:1"}},
		{{serving: "as before"}, {clients: "as before"}, {serving: "as before", clients: "as before"}},
		{{serving: "unusable"}},
		{{serving: ""}},
		{{serving: "as before", dns: "a/b:1"}, {clients: "as before", dns: "a/b:1"}},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, changes := range group {
			state := maps.Clone(sound.EndState)
			maps.Copy(state, changes)
			symptom := sound.differs("kubeadm", state)
			if other, known := groupOf[symptom.essence]; known && other != i {
				t.Errorf("%v is taken for %v", changes, groups[other][0])
			}
			groupOf[symptom.essence] = i
		}
	}
	if len(groupOf) != len(groups) || sound.differs("kubeadm", sound.EndState) != nil {
		t.Errorf("%d groups became %v", len(groups), groupOf)
	}
}
