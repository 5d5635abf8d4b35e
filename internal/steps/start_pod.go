package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "startPod", Fields: "node name [shutdown=1s]", Deadline: 2 * time.Minute,
		Doc: "Runs an idle pod that takes `shutdown` to stop.",
	}, func(a scenario.Args) StartPod {
		return StartPod{a.Node(), a.Required("name").Label(), a.Optional("shutdown").Duration(time.Second)}
	})
}

// StartPod runs a pod that does nothing, and takes Shutdown to stop.
type StartPod struct {
	Node, Name string
	Shutdown   time.Duration
}

func (a StartPod) String() string {
	return fmt.Sprintf("start the pod %s on %s, which takes %s to stop", a.Name, a.Node, scenario.Short(a.Shutdown))
}

func (a StartPod) run(ctx context.Context, e env) (string, error) {
	return "", startPod(ctx, e.Cluster, e.Node(a.Node), a.Name, a.Shutdown, e.log)
}

// startPod runs a pod that does nothing and takes shutdown to stop, and waits until it is ready.
func startPod(ctx context.Context, cluster *access.Cluster, node clusters.Node, name string, shutdown time.Duration, log io.Writer) error {
	return startAgent(ctx, cluster, node, name, log, func(spec *corev1.PodSpec) {
		spec.Containers[0].Args = []string{"linger"}
		spec.TerminationGracePeriodSeconds = new(int64(math.Ceil(shutdown.Seconds())))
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

func (a StartPod) shell(q *quoter) Commands {
	return Commands{Do: q.on(FirstNode, `kubectl -n kube-system run %s --image busybox --overrides '{"spec": {"nodeName": "'`+nameOf(a.Node)+
		`'", "terminationGracePeriodSeconds": %s}}' -- sleep infinity`, a.Name, wholeSeconds(a.Shutdown))}
}
