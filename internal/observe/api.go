package observe

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

// object has the fields that relapse reads of Nodes, Pods, Leases and ConfigMaps.
type object struct {
	Kind     string
	Metadata struct {
		Name, Namespace string
		Annotations     map[string]string
	}
	Spec   struct{ RenewTime time.Time }
	Status struct {
		Conditions []struct{ Type, Status string }
		NodeInfo   struct{ KubeletVersion string }
	}
	Data map[string]string
}

func api(ctx context.Context, node clusters.Node) (evidence.API, error) {
	list, err := ask[struct{ Items []object }](ctx, node, clusters.Kubectl(5*time.Second, "get", "nodes,pods,leases,configmaps", "--all-namespaces", "--output=json")...)
	seen := evidence.API{
		Kubelets: map[string]evidence.Kubelet{}, MirrorHashes: map[string]string{},
		Leases: map[string]time.Time{}, Writes: map[string]string{},
	}
	for _, item := range list.Items {
		meta := item.Metadata
		switch {
		case item.Kind == "Node":
			kubelet := evidence.Kubelet{Version: item.Status.NodeInfo.KubeletVersion}
			for _, condition := range item.Status.Conditions {
				kubelet.Ready = kubelet.Ready || condition.Type == "Ready" && condition.Status == "True"
			}
			seen.Kubelets[meta.Name] = kubelet
		case item.Kind == "Pod" && meta.Annotations["kubernetes.io/config.mirror"] != "":
			seen.MirrorHashes[meta.Namespace+"/"+meta.Name] = meta.Annotations["kubernetes.io/config.hash"]
		case item.Kind == "Lease" && meta.Namespace == "kube-system":
			seen.Leases[meta.Name] = item.Spec.RenewTime
		case item.Kind == "ConfigMap" && strings.HasPrefix(meta.Name, writePrefix):
			maps.Copy(seen.Writes, item.Data)
		}
	}
	return seen, err
}
