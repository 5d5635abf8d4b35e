package observe

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/relapse/relapse/clusters"
)

// lowDiskMiB leaves room for the 64 MiB log files of etcd, and for the copy of them that kubeadm takes.
const lowDiskMiB = 256

// NodesUsable returns an error if a node that no step stopped has died or run out of disk, either of which could pass for an incident.
func NodesUsable(ctx context.Context, cluster clusters.Cluster) error {
	nodes := cluster.Nodes()
	if managed, ok := cluster.(clusters.Managed); ok {
		nodes = append(nodes, managed.Management())
	}
	for _, node := range nodes {
		if node.Power() != clusters.Running {
			continue
		}
		out, err := clusters.Output(ctx, node, "df", "--block-size=1M", "--output=avail", "/var")
		if node.Power() == clusters.Absent {
			continue
		} else if err != nil {
			return fmt.Errorf("the node %s no longer answers, so see its serial.log and the engine's log: %w", node.Name(), err)
		}
		_, value, _ := strings.Cut(string(out), "\n")
		free, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("reading the free space of %s: %w", node.Name(), err)
		}
		if free < lowDiskMiB {
			return fmt.Errorf("the disk under %s is full (%d MiB free): free some space where the engine keeps its data", node.Name(), free)
		}
	}
	return nil
}
