package observe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/wait"
)

// StartState is what the items of an end state are changes of. It is never saved.
type StartState struct {
	certificates map[string]string
	objects      kubeadm.Settings
}

// Start looks at a cluster before its operation.
func Start(ctx context.Context, cluster *access.Cluster) (StartState, error) {
	ctx, cancel := wait.Within(ctx, lookLimit)
	defer cancel()
	digests, digestsErr := certificates(ctx, cluster)
	objects, err := kubeadmObjects(ctx, cluster.Kube)
	return StartState{digests, objects}, errors.Join(digestsErr, err)
}

// EndState describes what an operation has left, in items that two clusters can be compared by.
func EndState(ctx context.Context, cluster *access.Cluster, state evidence.State, before StartState) (map[string]string, error) {
	if state.API.Error != "" {
		return nil, errors.New(state.API.Error)
	}
	ctx, cancel := wait.Within(ctx, lookLimit)
	defer cancel()
	items := map[string]string{}
	for _, seen := range state.Nodes {
		if err := addNode(ctx, items, cluster.Node(seen.Name), seen); err != nil {
			return nil, fmt.Errorf("%s: %w", seen.Name, err)
		}
	}
	for _, node := range clusters.With(cluster, clusters.Spare) {
		if err := addLeftovers(ctx, items, cluster, node); err != nil {
			return nil, fmt.Errorf("%s: %w", node.Name(), err)
		}
	}
	now, err := Start(ctx, cluster)
	maps.Copy(items, changes(before.objects, now.objects))
	for item, digest := range now.certificates {
		switch was, existed := before.certificates[item]; {
		case digest == unusable:
			items[item] = unusable
		case digest == was:
			items[item] = "as before"
		case existed:
			items[item] = "renewed"
		default:
			items[item] = "new"
		}
	}
	err = errors.Join(err, addObjects(ctx, items, cluster))
	if cluster.Managed != nil {
		objects, listErr := cluster.Managed.Objects(ctx)
		counts, countErr := countKinds(objects)
		maps.Copy(items, counts)
		err = errors.Join(err, listErr, countErr)
	}
	unnamed := map[string]string{}
	for item, value := range items {
		unnamed[cluster.Unnamed(item)] = cluster.Unnamed(value)
	}
	return unnamed, err
}

// ownValues are the flags whose values differ between sound clusters: by the cluster's name, its subnet, and the order
// of its members' random ids.
var ownValues = []string{"--cluster-name", "--provider-id", "--cluster-cidr", "--initial-cluster"}

func addNode(ctx context.Context, items map[string]string, node clusters.Node, seen evidence.Node) error {
	programs, err := (&settingsWatch{node: node}).read(ctx)
	for program, settings := range programs {
		for name, text := range settings {
			if slices.Contains(ownValues, name) {
				text = name + "=*"
			}
			items[node.Name()+" "+program+" "+name] = text
		}
	}
	for _, pod := range seen.Manifests.Value.Pods {
		items[node.Name()+" "+pod.Name+" image"] = strings.Join(pod.Winner.Images, ", ")
	}
	if !seen.Worker {
		var members []string
		for _, member := range seen.Etcd.Value.Members {
			members = append(members, member.Name+map[bool]string{true: " (learner)"}[member.Learner])
		}
		items[node.Name()+" etcd members"], items[node.Name()+" etcd version"] = strings.Join(members, ", "), seen.Etcd.Value.Version
	}
	if problem := cmp.Or(seen.Manifests.Error, seen.Etcd.Error); problem != "" {
		return errors.New(problem)
	}
	return err
}

// addLeftovers tells whether a node outside the cluster is as empty as a reset should leave it.
func addLeftovers(ctx context.Context, items map[string]string, cluster *access.Cluster, node clusters.Node) error {
	if node.Power() != clusters.Running {
		return nil
	}
	running, err := cluster.Runtime(node).Running(ctx, nil)
	if err != nil {
		return err
	}
	items[node.Name()+" has containers"] = fmt.Sprint(len(running) > 0)
	for _, dir := range []string{clusters.Manifests, "/etc/kubernetes/pki", "/var/lib/etcd"} {
		file, err := clusters.Output(ctx, node, "sh", "-c", `[ ! -d "$0" ] || find "$0" -type f -print -quit`, dir)
		if err != nil {
			return err
		}
		items[node.Name()+" has files in "+dir] = fmt.Sprint(len(file) > 0)
	}
	return nil
}

func addObjects(ctx context.Context, items map[string]string, cluster *access.Cluster) error {
	nodes, nodesErr := cluster.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	configs, configsErr := cluster.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	sets, setsErr := cluster.Kube.AppsV1().DaemonSets(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	deployments, err := cluster.Kube.AppsV1().Deployments(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err := errors.Join(nodesErr, configsErr, setsErr, err); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		items[node.Name+" kubelet version"] = node.Status.NodeInfo.KubeletVersion
		items[node.Name+" labels"] = strings.Join(slices.Sorted(maps.Keys(node.Labels)), ", ")
		items[node.Name+" cordoned"] = fmt.Sprint(node.Spec.Unschedulable)
	}
	for _, config := range configs.Items {
		if config.Name == "kubeadm-config" {
			var stored struct{ KubernetesVersion string }
			err = yaml.Unmarshal([]byte(config.Data["ClusterConfiguration"]), &stored)
			items["configmap/kubeadm-config kubernetesVersion"] = stored.KubernetesVersion
		}
	}
	for _, set := range sets.Items {
		items["daemonset/"+set.Name+" image"] = set.Spec.Template.Spec.Containers[0].Image
	}
	for _, deployment := range deployments.Items {
		items["deployment/"+deployment.Name+" image"] = deployment.Spec.Template.Spec.Containers[0].Image
	}
	return err
}

// unusable is a certificate that cannot be read, or that does not go with its key.
const unusable = "unusable"

// certificates maps "NODE PATH" to a digest, for each certificate and kubeconfig that kubeadm keeps on a node that runs.
func certificates(ctx context.Context, cluster *access.Cluster) (map[string]string, error) {
	digests := map[string]string{}
	for _, node := range clusters.With(cluster, clusters.ControlPlane, clusters.Worker) {
		for _, dir := range []string{"/etc/kubernetes", "/etc/kubernetes/pki", "/etc/kubernetes/pki/etcd"} {
			if node.Power() != clusters.Running || node.Role() == clusters.Worker && path.Base(dir) == "etcd" {
				continue
			}
			files, err := node.Agent().Files(ctx, dir)
			if err != nil {
				return nil, fmt.Errorf("reading the certificates of %s: %w", node.Name(), err)
			}
			for name := range files {
				if digest := certificateIn(files, name); digest != "" {
					digests[node.Name()+" "+path.Join(dir, name)] = digest
				}
			}
		}
	}
	return digests, nil
}

// certificateIn is empty for a file that is not meant to have one. The kubelet rotates its own.
func certificateIn(files map[string][]byte, name string) string {
	certificate, key, hasKey := files[name], []byte(nil), true
	switch path.Ext(name) {
	case ".crt":
		key, hasKey = files[strings.TrimSuffix(name, ".crt")+".key"]
	case ".conf":
		if strings.HasSuffix(name, "kubelet.conf") {
			return ""
		}
		config, err := clientcmd.RESTConfigFromKubeConfig(certificate)
		if err != nil {
			return unusable
		}
		certificate, key = config.CertData, config.KeyData
	default:
		return ""
	}
	if _, err := tls.X509KeyPair(certificate, key); hasKey && err != nil || len(certificate) == 0 {
		return unusable
	}
	return fmt.Sprintf("%x", sha256.Sum256(certificate))
}
