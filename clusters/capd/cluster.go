package capd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// Cluster is a workload cluster that has only control planes, and its management cluster, whose network it shares.
type Cluster struct {
	*prepared
	// Name is also its namespace's.
	Name       string
	management *kind.Cluster
	gate       *gate
	// api has no Client until the management cluster is up.
	api      api
	nodes    []*nodes.Node
	balancer *nodes.Machine
	leaving  func(context.Context, clusters.Node)
	trouble  atomic.Pointer[error]

	// mu guards the giving of hostnames too.
	mu sync.Mutex
	// containers has those that CAPD has made, by name and by id.
	containers map[string]*container
	surplus    []string
}

// firstSlot follows those of the balancer and the management node.
const firstSlot = 2

// newCluster names the nodes, and starts nothing. Each Machine becomes the next of cp-0, cp-1 and so on.
func (p *prepared) newCluster(name string) *Cluster {
	c := &Cluster{prepared: p, Name: name, containers: map[string]*container{}}
	c.gate = newGate(c)
	spec := p.managementSpec
	spec.Name = "capi-" + name
	c.management = kind.New(p.host, spec)
	c.balancer = nodes.NewMachine(p.host.Engine, &c.management.Network, 0, evidence.Balancer, "")
	for i := range p.ControlPlanes + p.Later {
		machine := nodes.NewMachine(p.host.Engine, &c.management.Network, firstSlot+i, fmt.Sprintf("cp-%d", i), "")
		c.nodes = append(c.nodes, nodes.NewNode(machine, clusters.Absent))
	}
	return c
}

func (c *Cluster) Nodes() []clusters.Node { return clusters.AsNodes(c.nodes) }

// Balancer is the haproxy that CAPD configures.
func (c *Cluster) Balancer() clusters.Machine { return c.balancer }

func (c *Cluster) Management() clusters.Node { return c.management.Nodes()[0] }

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

func (c *Cluster) Start(ctx context.Context, hooks clusters.Hooks) (time.Time, error) {
	c.leaving = hooks.Leaving
	taken, err := c.startManagement(ctx, hooks)
	if err != nil {
		return taken, err
	}
	ctx, cancel := wait.Within(ctx, setup.BootLimit)
	defer cancel()
	if err := hooks.Phase("create a "+c.Kubernetes.String()+" cluster", "create", func(log io.Writer) error {
		return nodes.UnlessKubeletFails(ctx, c.Nodes(), func(ctx context.Context) error { return c.apply(ctx, log) })
	}); err != nil {
		return taken, err
	}
	return taken, hooks.Accept(ctx)
}

// apply makes the cluster's objects, and waits until KCP has made its Machines.
func (c *Cluster) apply(ctx context.Context, log io.Writer) error {
	manifests, err := c.manifests()
	if err != nil {
		return err
	}
	if _, err := log.Write(manifests); err != nil {
		return err
	}
	// A webhook's Service follows its pod by a moment.
	err = wait.For(ctx, "the webhooks to take the cluster", time.Second, time.Minute, func(ctx context.Context) error { return c.api.apply(ctx, manifests) })
	if err != nil {
		return err
	}
	return wait.Until(ctx, "the Machines", time.Second, func(ctx context.Context) error {
		seen, err := c.ControlPlane(ctx)
		if trouble := c.Trouble(); trouble != nil {
			return wait.GiveUp(trouble)
		}
		return cmp.Or(err, seen.Converged())
	})
}

// release ends the agents, and leaves both clusters running. CAPD can no longer reach the engine.
func (c *Cluster) release() error {
	c.gate.stop()
	err := errors.Join(c.balancer.Agent().Close(), c.management.Release())
	for _, node := range c.nodes {
		err = errors.Join(err, node.Agent().Close())
	}
	return err
}

func (c *Cluster) Keep(plan, arm string) error {
	c.host.Cache.Progress.Printf("the management cluster is kept as the node %s, but CAPD can no longer reach the engine", release.Management)
	return errors.Join(c.host.Register(c.Name, plan, arm, append(c.Nodes(), c.Management())), c.release())
}

// Delete removes the containers itself, since an incident may have left Cluster API unable to.
func (c *Cluster) Delete(ctx context.Context) error {
	return errors.Join(c.release(), c.host.Engine.RemoveCluster(ctx, c.Name), c.management.Delete(ctx))
}
