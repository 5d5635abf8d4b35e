package kind

import (
	"context"
	"maps"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
)

// prepare readies a node that has booted for kubeadm.
func (c *Cluster) prepare(ctx context.Context, node *node) error {
	if err := nodes.Prepare(ctx, node.Node, c.Volumes, c.patches(), c.Disks); err != nil {
		return err
	}
	return c.Prepare(ctx, node)
}

func (c *Cluster) patches() map[string]string {
	patches := clusters.StartPatches(c.Images)
	maps.Copy(patches, c.Patches)
	return patches
}

// addPodNetwork holds pods back until Services work. A CoreDNS that starts sooner dials the API into the void of
// the sealed network, and waits 30 s before it tries again.
func (c *Cluster) addPodNetwork(ctx context.Context, node *node) error {
	if err := nodes.AwaitServices(ctx, node); err != nil || c.Own.CNI != "" {
		return err
	}
	return node.AddPodNetwork(ctx)
}
