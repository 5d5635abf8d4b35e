package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/restore"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/command"
)

func (c *Cluster) restore(ctx context.Context, hooks clusters.Hooks, log io.Writer) (snapshot.Snapshot, error) {
	store, err := c.snapshots(hooks.Arrangement...)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	own := c.Name
	return restore.Way{
		Take: func(ctx context.Context) (snapshot.Snapshot, error) { return c.take(ctx, store, hooks, log) },
		From: func(ctx context.Context, from snapshot.Snapshot) error { return c.Restore(ctx, from, hooks.Tell) },
		Undo: func(ctx context.Context) error {
			defer c.call(own)
			return c.Delete(ctx)
		},
	}.Any(ctx, c.host, store, hooks.Tell, log)
}

func (c *Cluster) snapshots(arrangement ...string) (snapshot.Store, error) {
	var names []string
	for _, node := range c.nodes {
		names = append(names, node.Name())
	}
	return restore.Store(c.host, c.Spec, arrangement, names)
}

func (c *Cluster) take(ctx context.Context, store snapshot.Store, hooks clusters.Hooks, log io.Writer) (taken snapshot.Snapshot, err error) {
	if err := c.create(ctx, hooks, log); err != nil {
		return taken, err
	}
	if err := restore.Quiesce(ctx, c); err != nil {
		return taken, fmt.Errorf("stopping the cluster for a snapshot: %w", err)
	}
	taken, err = store.Take(ctx, snapshot.Snapshot{Cluster: c.Name, Subnet: c.Network.Subnet(), Taken: time.Now().UTC()},
		func(node string, archive io.Writer) error { return restore.Pack(ctx, c.find(node), archive) })
	if err != nil {
		return taken, err
	}
	return taken, errors.Join(c.Release(), c.host.Engine.RemoveMachines(ctx, c.Name))
}

// Restore starts a snapshot's cluster on its network, which has to be there.
func (c *Cluster) Restore(ctx context.Context, from snapshot.Snapshot, tell func(string)) (err error) {
	c.call(from.Cluster)
	if c.Network, err = nodes.NewNetwork(from.Subnet, c.DualStack); err != nil {
		return err
	}
	if err := c.boot(ctx); err != nil {
		return err
	}
	tell("the machines have booted")
	for _, node := range c.joining() {
		node.SetRole(node.declared)
	}
	if err := together.Each(ctx, c.nodes, c.prepare); err != nil {
		return err
	}
	return restore.Start(ctx, c, from, tell)
}

func (c *Cluster) boot(ctx context.Context) error {
	var machines errgroup.Group
	if c.balancer != nil {
		machines.Go(func() error { return c.runChild(ctx, c.child(ctx, "docker", "run", c.balancer.Hostname())) })
	}
	for _, node := range c.nodes {
		// None is cut short for another's sake, as the engine would go on to make a container that nobody removes.
		machines.Go(func() error {
			run := []string{"run", "--detach", "--name=" + node.Hostname(), "--hostname=" + node.Hostname(), "--network=" + c.Name}
			if err := command.Run(c.host.Engine.Command(ctx, slices.Concat(run, nodes.RunFlags(), c.flags(node), []string{c.Image})...)); err != nil {
				return err
			}
			return nodes.AwaitBoot(ctx, node.Hostname(), time.Time{}, c.host.Engine.Command)
		})
	}
	return machines.Wait()
}
