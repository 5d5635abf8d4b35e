package capd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// Spec describes a workload cluster.
type Spec struct {
	// Name is also its namespace's.
	Name       string
	Kubernetes release.Version
	// Images has the node image of each version that it will run.
	Images        map[release.Version]string
	BalancerImage string
	// Volumes has the shared volumes of each of those, unless nodes are to do without.
	Volumes map[release.Version]nodes.Volumes
	// Machines is how many it will have had in the end. Each becomes the next of cp-0, cp-1 and so on.
	ControlPlanes, Machines int
	// FileCheckFrequency and SyncFrequency are the kubelet's, and RequestTimeout the apiserver's. Zero keeps a default.
	FileCheckFrequency, SyncFrequency, RequestTimeout time.Duration
	// Patches maps the name of each of kubeadm's patch files to its content.
	Patches map[string]string
	Disks   []clusters.Disk
	// Prepare runs on each node, which has this version, before kubeadm does.
	Prepare func(context.Context, clusters.Node, release.Version) error
	// Leaving is the last chance to read a node before CAPD removes it.
	Leaving func(context.Context, clusters.Node)
}

// Cluster is a workload cluster that has only control planes.
type Cluster struct {
	Spec
	management *Management
	nodes      []*nodes.Node
	balancer   *nodes.Machine
	// Provider sets these, for Start and Keep.
	host  *setup.Host
	fresh bool

	// mu guards the giving of hostnames too.
	mu sync.Mutex
	// containers has those that CAPD has made, by name and by id.
	containers map[string]*container
	trouble    error
	surplus    []string
}

// firstSlot follows those of the balancer and the management node.
const firstSlot = 2

// NewCluster names the nodes, and starts nothing.
func (m *Management) NewCluster(spec Spec) *Cluster {
	c := &Cluster{Spec: spec, management: m, containers: map[string]*container{}}
	c.balancer = nodes.NewMachine(m.engine, &m.kind.Network, 0, evidence.Balancer, "")
	for i := range spec.Machines {
		machine := nodes.NewMachine(m.engine, &m.kind.Network, firstSlot+i, fmt.Sprintf("cp-%d", i), "")
		c.nodes = append(c.nodes, nodes.NewNode(machine, clusters.Absent))
	}
	return c
}

// Nodes lists the nodes, those that are absent too.
func (c *Cluster) Nodes() []clusters.Node { return clusters.AsNodes(c.nodes) }

// Balancer is the haproxy that CAPD configures.
func (c *Cluster) Balancer() clusters.Machine { return c.balancer }

// Management implements clusters.Managed.
func (c *Cluster) Management() clusters.Node { return c.management.Node() }

// claim returns the node of a Machine, which has its hostname for a name. It is nil if every node is taken.
func (c *Cluster) claim(hostname string) *nodes.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range c.nodes {
		if node.Hostname() == "" {
			node.SetHostname(hostname)
		}
		if node.Hostname() == hostname {
			return node
		}
	}
	if !slices.Contains(c.surplus, hostname) {
		c.surplus = append(c.surplus, hostname)
	}
	return nil
}

// Surplus names the Machines that came when every node was taken. They get no container.
func (c *Cluster) Surplus() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.surplus)
}

// Trouble is the first failure to make a container. The host is to blame for that, and not Cluster API.
func (c *Cluster) Trouble() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trouble
}

func (c *Cluster) noteTrouble(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trouble == nil {
		c.trouble = err
	}
	return err
}

// Create applies the cluster's objects, and waits until KCP has made its Machines.
// What it made stays until Delete, also when it fails.
func (c *Cluster) Create(ctx context.Context, log io.Writer) error {
	manifests, err := c.manifests()
	if err != nil {
		return err
	}
	if _, err := log.Write(manifests); err != nil {
		return err
	}
	c.management.gate.admit(c)
	// A webhook's Service follows its pod by a moment.
	err = wait.For(ctx, "the webhooks to take the cluster", time.Second, time.Minute, func(ctx context.Context) error {
		return c.management.driver.Apply(ctx, manifests)
	})
	if err != nil {
		return err
	}
	err = wait.Until(ctx, "the Machines", time.Second, func(ctx context.Context) error {
		seen, err := c.ControlPlane(ctx)
		if c.Trouble() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		return seen.Converged()
	})
	return errors.Join(err, c.Trouble())
}

// Release ends the agents, and leaves the cluster running.
func (c *Cluster) Release() error {
	c.management.gate.admit(nil)
	err := c.balancer.Agent().Close()
	for _, node := range c.nodes {
		err = errors.Join(err, node.Agent().Close())
	}
	return err
}

// Delete removes the containers itself, since an incident may have left Cluster API unable to.
// The objects go with the management cluster, which it removes next.
func (c *Cluster) Delete(ctx context.Context) error {
	return errors.Join(c.Release(), c.management.engine.RemoveCluster(ctx, c.Name), c.management.Delete(ctx))
}
