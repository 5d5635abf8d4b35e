package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/capd"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/clusters/nodes"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/faults"
	"github.com/relapse/relapse/internal/scenario"
)

// provided is a cluster of either provider.
type provided interface {
	clusters.Cluster
	// Release leaves it running.
	Release() error
	Delete(ctx context.Context) error
}

// liveCluster is a cluster and what has been done to it. The fault and recovery arms share one.
type liveCluster struct {
	cluster provided
	// One of these is the same cluster, and the other is nil.
	kind *kind.Cluster
	capd *capd.Cluster
	// management is the cluster's own, if it is on CAPD.
	management *capd.Management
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
	layout, timeouts := e.plan.Cluster, e.plan.Timeouts
	patches := map[string]string{}
	for i, patch := range layout.Patches {
		// kubeadm applies them in the order of their names.
		patches[fmt.Sprintf("%s%04d+%s.yaml", patch.Target, i, patch.Type)] = patch.YAML
	}
	var disks []nodes.Disk
	for _, disk := range layout.Disks {
		disks = append(disks, nodes.Disk(disk))
	}
	var balancerImage string
	if e.supplies.balancer != nil {
		balancerImage = e.supplies.balancer.Tag
	}

	s := &liveCluster{}
	if layout.Managed() {
		s.management = capd.NewManagement(e.engine, capd.ManagementSpec{
			Name: "capi-" + name, Image: e.supplies.nodes[layout.Kubernetes].Tag, Kubernetes: layout.Kubernetes, ClusterAPI: layout.ClusterAPI,
			Managers: e.supplies.managers, Stock: e.supplies.managementStock, Prepare: e.supplies.prepareManagement,
		})
		s.capd = s.management.NewCluster(capd.Spec{
			Name: name, Kubernetes: layout.Kubernetes, Images: e.supplies.nodeTags(), BalancerImage: balancerImage,
			ControlPlanes: layout.ControlPlanes, Machines: layout.ControlPlanes + layout.Later,
			FileCheckFrequency: timeouts.FileCheckFrequency, SyncFrequency: timeouts.SyncFrequency, RequestTimeout: timeouts.APIRequest,
			Patches: patches, Disks: disks, Stocks: e.supplies.stocks, Prepare: e.supplies.prepare,
			Leaving: func(ctx context.Context, node clusters.Node) { s.arm.Load().collectNode(ctx, node) },
		})
		s.cluster = s.capd
		return s
	}
	s.kind = kind.New(e.engine, kind.Spec{
		Name: name, Image: e.supplies.nodes[layout.Kubernetes].Tag, BalancerImage: balancerImage, Kubernetes: layout.Kubernetes,
		ControlPlanes: layout.ControlPlanes, Workers: layout.Workers, Spares: layout.Spares, DualStack: layout.DualStack,
		FileCheckFrequency: timeouts.FileCheckFrequency, SyncFrequency: timeouts.SyncFrequency,
		RequestTimeout: timeouts.APIRequest, NoLeaderElection: layout.NoLeaderElection,
		Patches: patches, Disks: disks, Images: e.supplies.startImages(),
		Stock: e.supplies.stocks[layout.Kubernetes], Content: e.supplies.startContent(layout.Kubernetes),
		Prepare: func(ctx context.Context, node clusters.Node) error {
			return e.supplies.prepare(ctx, node, layout.Kubernetes)
		},
	})
	s.cluster = s.kind
	return s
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

func (s *liveCluster) name() string {
	if s.capd != nil {
		return s.capd.Name
	}
	return s.kind.Name
}

// release leaves it running.
func (s *liveCluster) release() error {
	err := s.cluster.Release()
	if s.management != nil {
		err = errors.Join(err, s.management.Release())
	}
	return err
}

func (s *liveCluster) delete(ctx context.Context) error {
	err := s.cluster.Delete(ctx)
	if s.management != nil {
		err = errors.Join(err, s.management.Delete(ctx))
	}
	return err
}
