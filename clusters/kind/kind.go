// Package kind makes hardened clusters with kind's library. It knows nothing of scenarios.
//
// kind boots the nodes and writes kubeadm's configuration. kubeadm is run from here, so that a node can be prepared
// first, stay a spare, or join later.
package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/internal/together"
)

// Spec describes a cluster. Its JSON is the key of its snapshots.
type Spec struct {
	// Name is replaced by that of the snapshot from which the cluster is restored.
	Name string `json:"-"`
	// NodeName, if it is set, is for a cluster of one node, in place of cp-0.
	NodeName string
	clusters.Shape
	// Image is the nodes', and BalancerImage has haproxy.
	Image, BalancerImage string
	// Images maps a component that runs in a pod to the image that it starts with, where that is not the release's.
	Images  map[string]string
	Volumes nodes.Volumes `json:"-"`
	// Prepare runs on each node before its kubelet does.
	Prepare func(context.Context, clusters.Node) error `json:"-"`
	// Content tells snapshots apart by whatever else shapes the cluster, such as the programs that Prepare installs.
	Content []string
	// Own is no part of the key, as a cluster that it shapes has NoSnapshot.
	Own clusters.Own `json:"-"`
	// NoSnapshot has the cluster created anew.
	NoSnapshot bool `json:"-"`
}

// Cluster is a kind cluster on a network of its own.
type Cluster struct {
	Spec
	// Network is filled in by Start. Its Docker network has the cluster's name.
	Network  nodes.Network
	host     *setup.Host
	nodes    []*node
	balancer *nodes.Machine
}

type node struct {
	*nodes.Node
	// declared is the role that kind was told.
	declared clusters.Role
}

// New names a cluster's machines, and starts nothing.
func New(host *setup.Host, spec Spec) *Cluster {
	c := &Cluster{Spec: spec, host: host}
	c.call(spec.Name)
	return c
}

// call gives a cluster that has no containers a name, and machines to go with it.
func (c *Cluster) call(name string) {
	c.Name, c.nodes = name, nil
	e, spec := c.host.Engine, c.Spec
	counts := map[clusters.Role]int{}
	add := func(prefix string, count int, as clusters.Role) {
		for i := range count {
			// These are the names that kind will choose.
			hostname := spec.Name + "-" + string(as)
			if counts[as]++; counts[as] > 1 {
				hostname += fmt.Sprint(counts[as])
			}
			machine := nodes.NewMachine(e, &c.Network, len(c.nodes)+1, cmp.Or(spec.NodeName, fmt.Sprintf("%s-%d", prefix, i)), hostname)
			c.nodes = append(c.nodes, &node{nodes.NewNode(machine, clusters.Running), as})
		}
	}
	add("cp", spec.ControlPlanes, clusters.ControlPlane)
	add("worker", spec.Workers, clusters.Worker)
	// kind then writes a configuration with which a spare can join in either role.
	add("spare", spec.Spares, clusters.ControlPlane)
	if counts[clusters.ControlPlane] > 1 {
		c.balancer = nodes.NewMachine(e, &c.Network, 0, "balancer", spec.Name+"-external-load-balancer")
	}
}

// Nodes lists the nodes, whether or not they have been created.
func (c *Cluster) Nodes() []clusters.Node { return clusters.AsNodes(c.nodes) }

// Balancer is nil in a cluster that can have only one control plane.
func (c *Cluster) Balancer() clusters.Machine {
	if c.balancer == nil {
		return nil
	}
	return c.balancer
}

// create boots the nodes, runs kubeadm and gives pods a network.
func (c *Cluster) create(ctx context.Context, hooks clusters.Hooks, log io.Writer) error {
	if err := c.provision(ctx, log, false); err != nil {
		return err
	}
	if err := together.Each(ctx, c.nodes, c.prepare); err != nil {
		return err
	}
	if err := together.Each(ctx, c.nodes, c.putOwn); err != nil {
		return err
	}
	if c.Own.ExternalEtcd {
		if err := c.startExternalEtcd(ctx, log); err != nil {
			return fmt.Errorf("starting the external etcd: %w", err)
		}
	}
	return c.withKubelets(func(ctx context.Context) error { return c.runKubeadm(ctx, hooks, log) })(ctx)
}

// withKubelets is for work on nodes that have booted.
func (c *Cluster) withKubelets(work func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		return nodes.UnlessKubeletFails(ctx, clusters.AsNodes(c.joining()), work)
	}
}

func (c *Cluster) runKubeadm(ctx context.Context, hooks clusters.Hooks, log io.Writer) error {
	if err := c.init(ctx, log); err != nil {
		return err
	}
	for _, node := range c.joining()[1:] {
		if err := c.join(ctx, node, node.declared, log); err != nil {
			return err
		}
	}
	if err := nodes.CheckIPv6(ctx, c); err != nil {
		return err
	}
	if err := together.Each(ctx, c.joining(), c.addPodNetwork); err != nil {
		return err
	}
	if err := c.applyCNI(ctx, log); err != nil {
		return fmt.Errorf("applying the CNI: %w", err)
	}
	return hooks.Settle(ctx)
}

// CreateByKind has kind take all of its own steps, as the baseline of the benchmarks. Only the first node is prepared.
func (c *Cluster) CreateByKind(ctx context.Context, log io.Writer) error {
	if err := c.provision(ctx, log, true); err != nil {
		return err
	}
	return together.Each(ctx, c.joining(), func(ctx context.Context, node *node) error {
		node.SetRole(node.declared)
		if err := node.AddPodNetwork(ctx); err != nil || node != c.nodes[0] {
			return err
		}
		return nodes.Prepare(ctx, node.Node, c.Volumes, nil, nil)
	})
}

// joining leaves out the spares.
func (c *Cluster) joining() []*node { return c.nodes[:c.ControlPlanes+c.Workers] }

// Release ends the agents, and leaves the cluster running.
func (c *Cluster) Release() (err error) {
	for _, node := range c.nodes {
		err = errors.Join(err, node.Agent().Close())
	}
	if c.balancer != nil {
		err = errors.Join(err, c.balancer.Agent().Close())
	}
	return err
}

// Delete removes the machines, their volumes and the network.
func (c *Cluster) Delete(ctx context.Context) error {
	return errors.Join(c.Release(), c.host.Engine.RemoveCluster(ctx, c.Name))
}
