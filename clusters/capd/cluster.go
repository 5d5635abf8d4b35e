package capd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/utils/ptr"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
)

// Cluster is a workload cluster and its management cluster, whose network it shares.
type Cluster struct {
	*prepared
	// Name is also its namespace's.
	Name string
	// management only makes a cluster that manages itself, and then goes.
	management *kind.Cluster
	network    nodes.Network
	gate       *gate
	// holder is nil until KCP has been held.
	holder *holder
	// closeManagementGate is set once the managers have started there.
	closeManagementGate func()
	// api has no Client until the managers' cluster is up. own are the clients behind it, if that is this cluster.
	api                    api
	own                    *access.Cluster
	controlPlanes, workers []*nodes.Node
	balancer               *nodes.Machine
	leaving                func(context.Context, clusters.Node)
	trouble                atomic.Pointer[error]

	// mu guards the giving of hostnames too.
	mu sync.Mutex
	// containers has those that CAPD has made, by name and by id.
	containers map[string]*container
	surplus    []string
}

const (
	// firstSlot follows those of the balancer and the management node.
	firstSlot = 2
	// managementPrefix makes the name of the management cluster, and so of the network.
	managementPrefix = "capi-"
)

func (p *prepared) newCluster(name string) *Cluster {
	c := &Cluster{prepared: p}
	c.call(name)
	return c
}

// call gives a cluster that has no containers a name, and nodes to go with it. Each Machine becomes the next of cp-0,
// cp-1 and so on, or of worker-0 and so on.
func (c *Cluster) call(name string) {
	c.Name, c.containers, c.controlPlanes, c.workers, c.surplus, c.api = name, map[string]*container{}, nil, nil, nil, api{}
	c.trouble.Store(nil)
	c.gate = newGate(c)
	spec := c.managementSpec
	spec.Name = managementPrefix + name
	c.management = kind.New(c.host, spec)
	c.balancer = nodes.NewMachine(c.host.Engine, &c.network, 0, evidence.Balancer, "")
	add := func(to *[]*nodes.Node, prefix string, count int) {
		for range count {
			machine := nodes.NewMachine(c.host.Engine, &c.network, c.lastSlot()+1, fmt.Sprintf("%s-%d", prefix, len(*to)), "")
			*to = append(*to, nodes.NewNode(machine, clusters.Absent))
		}
	}
	// In this order the first nodes have the addresses of their snapshot, however many come later.
	add(&c.controlPlanes, "cp", c.ControlPlanes)
	add(&c.workers, "worker", c.Workers)
	add(&c.controlPlanes, "cp", c.Later)
	add(&c.workers, "worker", c.LaterWorkers)
}

func (c *Cluster) lastSlot() int { return firstSlot + len(c.controlPlanes) + len(c.workers) - 1 }

func (c *Cluster) Nodes() []clusters.Node {
	return clusters.AsNodes(slices.Concat(c.controlPlanes, c.workers))
}

// Balancer is the haproxy that CAPD configures.
func (c *Cluster) Balancer() clusters.Machine { return c.balancer }

func (c *Cluster) Management() clusters.Node {
	if c.SelfHosted {
		return nil
	}
	return c.management.Nodes()[0]
}

// claim returns the node of a Machine, which has its hostname for a name. It is nil if every node of that role is taken.
func (c *Cluster) claim(hostname string, role clusters.Role) *nodes.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	pool := c.controlPlanes
	if role == clusters.Worker {
		pool = c.workers
	}
	for _, node := range pool {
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

func (c *Cluster) Surplus() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.surplus)
}

func (c *Cluster) Trouble() error { return ptr.Deref(c.trouble.Load(), nil) }

func (c *Cluster) noteTrouble(err error) error {
	c.trouble.CompareAndSwap(nil, &err)
	return err
}

// release ends the agents, and leaves both clusters running. CAPD can no longer reach the engine.
func (c *Cluster) release() error {
	if c.gate.stop(); c.holder != nil {
		c.holder.stop()
	}
	err := errors.Join(c.balancer.Agent().Close(), c.management.Release())
	if c.own != nil {
		err, c.own = errors.Join(err, c.own.Close()), nil
	}
	for _, node := range c.Nodes() {
		err = errors.Join(err, node.Agent().Close())
	}
	return err
}

func (c *Cluster) Keep(plan, arm string) error {
	c.removeHolder()
	c.host.Cache.Progress.Printf("Cluster API's managers are kept too, but CAPD can no longer reach the engine")
	return errors.Join(c.host.Register(c.Name, plan, arm, clusters.All(c)), c.release())
}

// Delete removes the containers itself, since an incident may have left Cluster API unable to.
func (c *Cluster) Delete(ctx context.Context) error {
	return errors.Join(c.release(), c.host.Engine.RemoveCluster(ctx, c.Name), c.management.Delete(ctx))
}
