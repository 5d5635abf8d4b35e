// Package observe looks at a cluster and reports what it saw as evidence. It judges nothing.
package observe

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

const lookLimit = 20 * time.Second

// State takes one look. A probe that fails records its error and leaves the others be.
func State(ctx context.Context, cluster clusters.Cluster) evidence.State {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	nodes := cluster.Nodes()
	state := evidence.State{Time: time.Now().UTC(), Nodes: make([]evidence.Node, len(nodes))}
	var probes sync.WaitGroup
	probes.Go(func() { state.API = evidence.Saw(api(ctx, nodes[0])) })
	for i, node := range nodes {
		seen := &state.Nodes[i]
		seen.Name, seen.Hostname = node.Name(), node.Hostname()
		probes.Go(func() { seen.Containers = evidence.Saw(containers(ctx, node)) })
		probes.Go(func() { seen.Manifests = evidence.Saw(staticPods(ctx, node)) })
		probes.Go(func() { seen.APIServer = evidence.Saw(apiServer(ctx, node)) })
		probes.Go(func() { seen.Etcd = evidence.Saw(etcd(ctx, node)) })
		probes.Go(func() { seen.DNS = evidence.Saw(dns(ctx, node)) })
	}
	probes.Wait()
	return state
}

// ask runs a program on a node and decodes the JSON that it prints.
func ask[T any](ctx context.Context, node clusters.Node, args ...string) (answer T, err error) {
	out, err := clusters.Output(ctx, node, args...)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(out, &answer); err != nil {
		return answer, fmt.Errorf("reading the output of %s: %w", args[0], err)
	}
	return answer, nil
}
