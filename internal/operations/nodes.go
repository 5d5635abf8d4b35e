package operations

import (
	"context"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

// insist repeats a kubectl command until it succeeds, as one apiserver or another is away throughout an upgrade.
// Each try is bounded, because the balancer keeps a connection on one that hangs.
func insist(ctx context.Context, cluster clusters.Cluster, log io.Writer, try time.Duration, args ...string) error {
	return wait.Until(ctx, "kubectl "+args[0], 2*time.Second, func(ctx context.Context) error {
		return clusters.Run(ctx, clusters.Admin(cluster), log, clusters.Within(try, clusters.Kubectl(args...)))
	})
}

// Drain cordons a node, evicts its pods and waits until they are gone.
func Drain(ctx context.Context, cluster clusters.Cluster, node clusters.Node, log io.Writer) error {
	return insist(ctx, cluster, log, time.Minute, "drain", node.Hostname(), "--ignore-daemonsets", "--delete-emptydir-data", "--force")
}

// Uncordon lets a node take pods again.
func Uncordon(ctx context.Context, cluster clusters.Cluster, node clusters.Node, log io.Writer) error {
	return insist(ctx, cluster, log, 20*time.Second, "uncordon", node.Hostname())
}

// Forget deletes the Node object of a node that has been reset or given up.
func Forget(ctx context.Context, cluster clusters.Cluster, node clusters.Node, log io.Writer) error {
	return insist(ctx, cluster, log, 20*time.Second, "delete", "node", node.Hostname(), "--ignore-not-found")
}
