package observe

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
)

// object has the fields that relapse reads of Nodes, Pods and Leases.
type object struct {
	Metadata struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	Spec struct {
		HolderIdentity       string
		RenewTime            time.Time
		LeaseDurationSeconds int
	}
	Status struct {
		Conditions []struct{ Type, Status string }
		NodeInfo   struct{ KubeletVersion string }
	}
}

func list(ctx context.Context, cluster *access.Cluster, r access.Request) ([]object, error) {
	answer, err := access.Get[struct{ Items []object }](ctx, cluster, r)
	return answer.Items, err
}

func objects(ctx context.Context, cluster *access.Cluster) (evidence.API, error) {
	seen := evidence.API{
		Kubelets: map[string]evidence.Kubelet{}, MirrorHashes: map[string]string{},
		Leases: map[string]time.Time{}, Holders: map[string]string{},
	}
	nodes, err := list(ctx, cluster, access.Request{Path: "/api/v1/nodes"})
	if err != nil {
		return seen, err
	}
	for _, node := range nodes {
		kubelet := evidence.Kubelet{Version: node.Status.NodeInfo.KubeletVersion}
		_, kubelet.ControlPlane = node.Metadata.Labels["node-role.kubernetes.io/control-plane"]
		for _, condition := range node.Status.Conditions {
			kubelet.Ready = kubelet.Ready || condition.Type == "Ready" && condition.Status == "True"
		}
		seen.Kubelets[node.Metadata.Name] = kubelet
	}

	pods, err := list(ctx, cluster, access.Request{Path: "/api/v1/pods", MetadataOnly: true})
	if err != nil {
		return seen, err
	}
	for _, pod := range pods {
		if meta := pod.Metadata; meta.Annotations["kubernetes.io/config.mirror"] != "" {
			seen.MirrorHashes[meta.Namespace+"/"+meta.Name] = meta.Annotations["kubernetes.io/config.hash"]
		}
	}

	all, err := leases(ctx, cluster)
	for _, lease := range all {
		if lease.Namespace == "kube-system" {
			seen.Leases[lease.Name], seen.Holders[lease.Name] = lease.Renewed, lease.Holder
		}
	}
	return seen, err
}

// readBack asks etcd itself. An apiserver answers a list from its cache, which outlives a restore of etcd.
func readBack(ctx context.Context, cluster *access.Cluster) (map[string]string, error) {
	leader, _, err := cluster.Leader(ctx)
	if err != nil {
		return nil, err
	}
	const prefix = "/registry/configmaps/default/" + writePrefix
	stored, err := cluster.Etcd(leader).Range(ctx, &pb.RangeRequest{Key: []byte(prefix + "-"), RangeEnd: []byte(prefix + ".")}, grpc.MaxCallRecvMsgSize(256<<20))
	if err != nil {
		return nil, err
	}
	writes := map[string]string{}
	for _, pair := range stored.GetKvs() {
		var envelope runtime.Unknown
		var configMap corev1.ConfigMap
		data, plain := bytes.CutPrefix(pair.Value, []byte("k8s\x00"))
		if !plain || envelope.Unmarshal(data) != nil || configMap.Unmarshal(envelope.Raw) != nil {
			return nil, fmt.Errorf("%s is not a ConfigMap in the clear", pair.Key)
		}
		maps.Copy(writes, configMap.Data)
	}
	delete(writes, registerField)
	return writes, nil
}

// leases leaves out the apiservers' own, which say that one exists and not that it leads.
func leases(ctx context.Context, cluster *access.Cluster) (found []evidence.Lease, err error) {
	all, err := list(ctx, cluster, access.Request{Path: "/apis/coordination.k8s.io/v1/leases?labelSelector=!apiserver.kubernetes.io/identity,!k8s.io/component"})
	for _, lease := range all {
		if meta := lease.Metadata; meta.Namespace == "kube-system" || meta.Namespace == "kube-node-lease" {
			found = append(found, evidence.Lease{
				Namespace: meta.Namespace, Name: meta.Name, Holder: lease.Spec.HolderIdentity,
				Renewed: lease.Spec.RenewTime, DurationSeconds: lease.Spec.LeaseDurationSeconds,
			})
		}
	}
	return found, err
}
