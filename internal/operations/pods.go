package operations

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/wait"
)

// StartPod runs a pod that does nothing and takes shutdown to stop, and waits until it is ready.
func StartPod(ctx context.Context, cluster *access.Cluster, node clusters.Node, name string, shutdown time.Duration, log io.Writer) error {
	return startAgent(ctx, cluster, node, name, log, func(spec *corev1.PodSpec) {
		spec.Containers[0].Args = []string{"linger"}
		spec.TerminationGracePeriodSeconds = new(int64(math.Ceil(shutdown.Seconds())))
	})
}

// StartElector runs client-go's leader election in a pod, connected to the apiserver on via, and waits until it leads.
func StartElector(ctx context.Context, cluster *access.Cluster, node, via clusters.Node, name string, log io.Writer) error {
	for _, args := range [][]string{
		{"serviceaccount", name},
		{"role", name, "--verb=get,create,update", "--resource=leases"},
		{"rolebinding", name, "--role=" + name, "--serviceaccount=kube-system:" + name},
	} {
		if err := clusters.Run(ctx, clusters.Admin(cluster), log, clusters.Kubectl(append([]string{"--namespace=kube-system", "create"}, args...)...)); err != nil {
			return err
		}
	}
	err := startAgent(ctx, cluster, node, name, log, func(spec *corev1.PodSpec) {
		spec.Containers[0].Args = []string{"elect", name, net.JoinHostPort(via.Addresses()[0].String(), "6443")}
		spec.ServiceAccountName = name
	})
	if err != nil {
		return err
	}
	return wait.Until(ctx, name+" to lead", 500*time.Millisecond, func(ctx context.Context) error {
		lease, err := access.Get[coordinationv1.Lease](ctx, cluster, access.Request{Path: "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" + name})
		if holder := lease.Spec.HolderIdentity; err == nil && (holder == nil || *holder != name) {
			return errors.New("it does not hold the lease")
		}
		return err
	})
}

// startAgent runs the node's own agent in kube-proxy's image, which every node has, and which has a libc.
func startAgent(ctx context.Context, cluster *access.Cluster, node clusters.Node, name string, log io.Writer, adapt func(*corev1.PodSpec)) error {
	proxy, err := access.Get[appsv1.DaemonSet](ctx, cluster, access.Request{Path: "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"})
	if err != nil {
		return fmt.Errorf("finding kube-proxy's image: %w", err)
	}
	pod := corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{clusters.PodLabel: name}},
		Spec: corev1.PodSpec{
			NodeName: node.Hostname(),
			Containers: []corev1.Container{{
				Name: name, Image: proxy.Spec.Template.Spec.Containers[0].Image, Command: []string{agent.Path},
				VolumeMounts: []corev1.VolumeMount{{Name: "agent", MountPath: agent.Path, ReadOnly: true}},
			}},
			Volumes: []corev1.Volume{{Name: "agent", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: agent.Path}}}},
		},
	}
	adapt(&pod.Spec)
	manifest, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	admin := clusters.Admin(cluster)
	if err := admin.Exec(ctx, clusters.Command{Args: clusters.Kubectl("create", "--filename=-"), Stdin: bytes.NewReader(manifest), Stdout: log, Stderr: log}); err != nil {
		return err
	}
	return clusters.Run(ctx, admin, log, clusters.Kubectl("--namespace=kube-system", "wait", "pod/"+name, "--for=condition=Ready", "--timeout=-1s"))
}
