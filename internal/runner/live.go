package runner

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/faults"
	"github.com/relapse/relapse/internal/scenario"
)

// liveCluster is a cluster and what has been done to it. The fault and recovery arms share one.
type liveCluster struct {
	cluster clusters.Instance
	// clients is nil until the cluster is up.
	clients *access.Cluster
	// injected has the faults that no step has healed, in order.
	injected []injected
	// behind has the name of each spare that was down during an upgrade.
	behind sync.Map

	// arm is the one that gets the logs of a node which leaves. collecting keeps two from writing one file.
	arm        atomic.Pointer[arm]
	collecting sync.Mutex
}

type injected struct {
	faults.Fault
	step scenario.Step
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
