package observe

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// pods has none if it fails.
func pods(ctx context.Context, cluster *access.Cluster) ([]corev1.Pod, error) {
	list, err := cluster.Kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	return list.Items, err
}

func objects(ctx context.Context, cluster *access.Cluster) (evidence.API, error) {
	seen := evidence.API{
		Kubelets: map[string]evidence.Kubelet{}, MirrorHashes: map[string]string{},
		Leases: map[string]time.Time{}, Holders: map[string]string{},
	}
	nodes, err := cluster.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return seen, err
	}
	for _, node := range nodes.Items {
		kubelet := evidence.Kubelet{Version: node.Status.NodeInfo.KubeletVersion}
		_, kubelet.ControlPlane = node.Labels["node-role.kubernetes.io/control-plane"]
		for _, condition := range node.Status.Conditions {
			kubelet.Ready = kubelet.Ready || condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
		}
		seen.Kubelets[node.Name] = kubelet
	}

	listed, err := pods(ctx, cluster)
	if err != nil {
		return seen, err
	}
	for _, pod := range listed {
		if pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
			seen.MirrorHashes[pod.Namespace+"/"+pod.Name] = pod.Annotations["kubernetes.io/config.hash"]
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
		if bytes.HasPrefix(pair.Value, []byte("k8s:enc:")) {
			// Only an apiserver has the key. Unlike a list, a single object is read from etcd.
			read, err := cluster.Kube.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(ctx, path.Base(string(pair.Key)), metav1.GetOptions{})
			if err != nil {
				return nil, fmt.Errorf("%s is encrypted, and the API does not give it: %w", pair.Key, err)
			}
			configMap = *read
		} else if !plain || envelope.Unmarshal(data) != nil || configMap.Unmarshal(envelope.Raw) != nil {
			return nil, fmt.Errorf("%s is not a ConfigMap", pair.Key)
		}
		maps.Copy(writes, configMap.Data)
	}
	delete(writes, registerField)
	return writes, nil
}

// leases leaves out the apiservers' own, which say that one exists and not that it leads.
func leases(ctx context.Context, cluster *access.Cluster) (found []evidence.Lease, err error) {
	all, err := cluster.Kube.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{LabelSelector: "!apiserver.kubernetes.io/identity,!k8s.io/component"})
	for _, lease := range all.Items {
		ofManager := func(manager string) bool {
			namespace, name := release.ManagerLease(manager)
			return lease.Namespace == namespace && lease.Name == name
		}
		if spec := lease.Spec; lease.Namespace == metav1.NamespaceSystem || lease.Namespace == corev1.NamespaceNodeLease || slices.ContainsFunc(release.Managers(), ofManager) {
			found = append(found, evidence.Lease{
				Namespace: lease.Namespace, Name: lease.Name, Holder: ptr.Deref(spec.HolderIdentity, ""),
				Renewed: ptr.Deref(spec.RenewTime, metav1.MicroTime{}).UTC(), DurationSeconds: int(ptr.Deref(spec.LeaseDurationSeconds, 0)),
			})
		}
	}
	return found, err
}

// LearnSecrets has redaction catch up with the cluster's Secrets, if the API answers. The watch may be a moment behind
// the step that made one.
func LearnSecrets(ctx context.Context, cluster *access.Cluster) {
	ctx, cancel := wait.Within(ctx, apiLimit)
	defer cancel()
	all, _ := cluster.Kube.CoreV1().Secrets("").List(ctx, metav1.ListOptions{})
	for _, secret := range all.Items {
		learn(&secret)
	}
}

func learn(secret *corev1.Secret) {
	// The rest of a token's Secret only describes it, in words that logs are full of. So does the bootstrap data that a
	// cluster which manages itself has of its Machines, whose keys and tokens are masked by their shape.
	wordy := secret.Type == corev1.SecretTypeBootstrapToken || secret.Type == corev1.SecretTypeServiceAccountToken ||
		secret.Type == "cluster.x-k8s.io/secret" && strings.HasPrefix(secret.Namespace, "relapse-")
	for key, data := range secret.Data {
		if !wordy || redact.IsSecretName(key) {
			redact.LearnSetting(key, string(data))
		}
	}
}
