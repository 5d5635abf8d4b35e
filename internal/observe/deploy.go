package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// deployment meets the restricted Pod Security Standard and names its resources, so that policies and quotas admit it.
const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 65535, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: pause
          image: %[2]q
          resources: {requests: {cpu: 1m, memory: 16Mi}, limits: {cpu: 200m, memory: 64Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

// Deploy makes a new Deployment of the nodes' own pause image, and waits that long for it to become ready.
func Deploy(ctx context.Context, cluster *access.Cluster, name string, limit time.Duration) (string, error) {
	node := clusters.Admin(cluster)
	image, err := pauseImage(ctx, cluster, node)
	if err != nil {
		return "", err
	}
	manifest := fmt.Sprintf(deployment, name, image)
	if err := node.Exec(ctx, clusters.Command{Args: clusters.Within(ctx, 20*time.Second, clusters.Kubectl("create", "--filename=-")), Stdin: strings.NewReader(manifest)}); err != nil {
		return "", err
	}
	ctx, cancel := wait.Within(ctx, limit)
	defer cancel()
	err = AwaitWorkloads(ctx, cluster, []scenario.Object{{Name: "Deployment/" + name, Namespace: "default", JSON: manifest}})
	return fmt.Sprintf("the new Deployment %s is ready", name), err
}

// Undeploy removes such a Deployment, and waits until its pod is gone.
func Undeploy(ctx context.Context, cluster *access.Cluster, name string) error {
	remove := clusters.Kubectl("delete", "deployment", name, "--cascade=foreground")
	return clusters.Run(ctx, clusters.Admin(cluster), nil, clusters.Within(ctx, time.Minute, remove))
}

func pauseImage(ctx context.Context, cluster *access.Cluster, node clusters.Node) (string, error) {
	ctx, cancel := wait.Within(ctx, lookLimit)
	defer cancel()
	ready := &cri.PodSandboxFilter{State: &cri.PodSandboxStateValue{State: cri.PodSandboxState_SANDBOX_READY}}
	pods, err := cluster.Runtime(node).ListPodSandbox(ctx, &cri.ListPodSandboxRequest{Filter: ready})
	if err != nil {
		return "", err
	}
	if len(pods.Items) == 0 {
		return "", fmt.Errorf("%s runs no pod", node.Name())
	}
	out, err := clusters.Output(ctx, clusters.Quick(node), "ctr", "--namespace=k8s.io", "containers", "info", pods.Items[0].Id)
	if err != nil {
		return "", err
	}
	var sandbox struct{ Image string }
	err = json.Unmarshal(out, &sandbox)
	return sandbox.Image, err
}
