package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/clusters"
)

// Deploy makes a new Deployment of the nodes' own pause image, and returns kubectl's word that it became ready.
func Deploy(ctx context.Context, cluster *access.Cluster, name string) (string, error) {
	node := clusters.Admin(cluster)
	image, err := pauseImage(ctx, cluster, node)
	if err != nil {
		return "", err
	}
	if _, err := clusters.Output(ctx, node, clusters.Within(20*time.Second, clusters.Kubectl("create", "deployment", name, "--image="+image))...); err != nil {
		return "", err
	}
	out, err := clusters.Output(ctx, node, clusters.Within(90*time.Second, clusters.Kubectl("rollout", "status", "deployment/"+name))...)
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return lines[len(lines)-1], err
}

func pauseImage(ctx context.Context, cluster *access.Cluster, node clusters.Node) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	ready := &cri.PodSandboxFilter{State: &cri.PodSandboxStateValue{State: cri.PodSandboxState_SANDBOX_READY}}
	pods, err := cluster.Runtime(node).ListPodSandbox(ctx, &cri.ListPodSandboxRequest{Filter: ready})
	if err != nil {
		return "", err
	}
	if len(pods.Items) == 0 {
		return "", fmt.Errorf("%s runs no pod", node.Name())
	}
	out, err := clusters.Output(ctx, node, "ctr", "--namespace=k8s.io", "containers", "info", pods.Items[0].Id)
	if err != nil {
		return "", err
	}
	var sandbox struct{ Image string }
	err = json.Unmarshal(out, &sandbox)
	return sandbox.Image, err
}
