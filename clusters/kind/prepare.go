package kind

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/internal/wait"
)

// prepare readies a node that has booted for kubeadm.
func (c *Cluster) prepare(ctx context.Context, node *node) error {
	if err := nodes.Prepare(ctx, node.Node, c.Volumes, c.patches(), c.Disks); err != nil {
		return err
	}
	return c.Prepare(ctx, node)
}

// staticPods leaves out etcd, whose flags kubeadm chooses by the tag in its configuration.
var staticPods = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func (c *Cluster) patches() map[string]string {
	patches := map[string]string{}
	maps.Copy(patches, c.Patches)
	for _, pod := range staticPods {
		if image, ok := c.Images[pod]; ok {
			patches[pod+clusters.StartSuffix+"+strategic.yaml"] = fmt.Sprintf("spec: {containers: [{name: %s, image: %q}]}\n", pod, image)
		}
	}
	return patches
}

// addPodNetwork holds pods back until Services work. A CoreDNS that starts sooner dials the API into the void of
// the sealed network, and waits 30 s before it tries again.
func (c *Cluster) addPodNetwork(ctx context.Context, node *node) error {
	if err := awaitServices(ctx, node); err != nil || c.Own.CNI != "" {
		return err
	}
	return node.AddPodNetwork(ctx)
}

// checkIPv6 keeps a host that drops IPv6 on its bridges from passing for an incident. Docker 27 and later can make it so.
func (c *Cluster) checkIPv6(ctx context.Context) error {
	if !c.DualStack || len(c.nodes) < 2 {
		return nil
	}
	attempt, cancel := wait.Within(ctx, 20*time.Second)
	defer cancel()
	// A refusal is as good as an answer.
	conn, err := c.nodes[1].Agent().Dial(attempt, "tcp", netip.AddrPortFrom(c.nodes[0].Addresses()[1], 6443).String())
	if err == nil {
		return conn.Close()
	}
	if strings.Contains(err.Error(), syscall.ECONNREFUSED.Error()) {
		return nil
	}
	return fmt.Errorf("the nodes cannot reach each other by IPv6, so see to the FORWARD policy of the host's ip6tables: %w", err)
}

const apiService = "10.96.0.1"

func awaitServices(ctx context.Context, node *node) error {
	return wait.For(ctx, "kube-proxy on "+node.Name(), 100*time.Millisecond, 3*time.Minute, func(ctx context.Context) error {
		ctx, cancel := wait.Within(ctx, 300*time.Millisecond)
		defer cancel()
		conn, err := node.Agent().Dial(ctx, "tcp", apiService+":443")
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
