package observe

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/clusters"
)

const writePrefix = "relapse-write-"

// Write stores a few ConfigMaps through the API, and returns the keys and values that it acknowledged.
func Write(ctx context.Context, node clusters.Node, batch string, values *rand.Rand) (map[string]string, error) {
	acknowledged := map[string]string{}
	for i := range 5 {
		key, value := fmt.Sprintf("%s-%d", batch, i), fmt.Sprintf("%016x", values.Uint64())
		args := clusters.Kubectl(10*time.Second, "create", "configmap", writePrefix+key, "--from-literal="+key+"="+value)
		if err := node.Exec(ctx, clusters.Command{Args: args}); err != nil {
			return acknowledged, err
		}
		acknowledged[key] = value
	}
	return acknowledged, nil
}

// Deploy makes a new Deployment of the node's own pause image, and returns kubectl's word that it became ready.
func Deploy(ctx context.Context, node clusters.Node, name string) (string, error) {
	pods, err := ask[struct{ Items []struct{ ID string } }](ctx, node, "crictl", "pods", "--state=ready", "--output=json")
	if err != nil {
		return "", err
	}
	if len(pods.Items) == 0 {
		return "", fmt.Errorf("%s runs no pod", node.Name())
	}
	sandbox, err := ask[struct{ Image string }](ctx, node, "ctr", "--namespace=k8s.io", "containers", "info", pods.Items[0].ID)
	if err != nil {
		return "", err
	}
	if _, err := clusters.Output(ctx, node, clusters.Kubectl(10*time.Second, "create", "deployment", name, "--image="+sandbox.Image)...); err != nil {
		return "", err
	}
	out, err := clusters.Output(ctx, node, clusters.Kubectl(90*time.Second, "rollout", "status", "deployment/"+name)...)
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return lines[len(lines)-1], err
}
