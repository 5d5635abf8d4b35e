package runner

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/steps"
)

// liveCluster is a cluster and what has been done to it. The fault and recovery arms share one.
type liveCluster struct {
	cluster clusters.Instance
	// clients and steps are nil until the cluster is up.
	clients *access.Cluster
	steps   *steps.Executor

	// arm is the one that gets the logs of a node which leaves. collecting keeps two from writing one file.
	arm        atomic.Pointer[arm]
	collecting sync.Mutex
}

func (e *experiment) newLiveCluster(name string) *liveCluster {
	return &liveCluster{cluster: e.prepared.NewCluster(name)}
}

// exists reports whether the cluster got as far as having a node.
func (s *liveCluster) exists(ctx context.Context) bool {
	ctx, cancel := windUp(ctx)
	defer cancel()
	return slices.ContainsFunc(s.cluster.Nodes(), func(node clusters.Node) bool {
		_, _, err := node.Status(ctx)
		return err == nil
	})
}
