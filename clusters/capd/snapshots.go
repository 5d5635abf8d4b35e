package capd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/restore"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/release"
)

// askedArchive is the part of a snapshot that says what CAPD had asked the engine for.
const askedArchive = "containers"

type asked struct {
	// Containers has the nodes in the order of their names.
	Containers     []request
	BalancerConfig string
}

// shape is all that tells one cluster's snapshot from another's.
type shape struct {
	clusters.Shape
	Management             kind.Spec
	Versions               map[string]string
	SelfHosted, HasWorkers bool
	ECDSA                  bool
	PodsReady              time.Duration
	BalancerImage          string
	Content                []string
}

func (c *Cluster) snapshots(arrangement []string) (snapshot.Store, error) {
	archives := []string{askedArchive}
	for _, node := range slices.Concat(c.controlPlanes[:c.ControlPlanes], c.workers[:c.Workers]) {
		archives = append(archives, node.Name())
	}
	if !c.SelfHosted {
		archives = append(archives, release.Management)
	}
	return restore.Store(c.host, shape{
		Shape: c.Shape, Management: c.managementSpec, Versions: c.Versions, SelfHosted: c.SelfHosted, HasWorkers: c.hasWorkers(),
		ECDSA: c.ECDSA, PodsReady: c.PodsReady, BalancerImage: c.balancerImage, Content: c.software.StartContent(c.Kubernetes),
	}, arrangement, archives)
}

func (c *Cluster) restore(ctx context.Context, hooks clusters.Hooks, log io.Writer) (snapshot.Snapshot, error) {
	store, err := c.snapshots(hooks.Arrangement)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	own := c.Name
	return restore.Way{
		Take: func(ctx context.Context) (snapshot.Snapshot, error) { return c.take(ctx, store, hooks, log) },
		From: func(ctx context.Context, from snapshot.Snapshot) error {
			return c.restoreFrom(ctx, from, hooks.Tell, log)
		},
		Undo: func(ctx context.Context) error {
			defer c.call(own)
			return c.Delete(ctx)
		},
	}.Any(ctx, c.host, store, hooks.Tell, log)
}

// take saves both clusters without the managers, which so never have a past, and never see a cluster that is still coming up.
func (c *Cluster) take(ctx context.Context, store snapshot.Store, hooks clusters.Hooks, log io.Writer) (taken snapshot.Snapshot, err error) {
	if err := c.create(ctx, hooks.Tell, log); err != nil {
		return taken, err
	}
	if err := hooks.Settle(ctx); err != nil {
		return taken, err
	}
	if err := c.quiesce(ctx); err != nil {
		return taken, fmt.Errorf("stopping the cluster for a snapshot: %w", err)
	}
	taken, err = store.Take(ctx, snapshot.Snapshot{Cluster: c.management.Name, Subnet: c.network.Subnet(), Taken: time.Now().UTC()}, func(name string, archive io.Writer) error {
		if name == askedArchive {
			return c.saveAsked(ctx, archive)
		}
		all := clusters.All(c)
		return restore.Pack(ctx, all[slices.IndexFunc(all, func(node clusters.Node) bool { return node.Name() == name })], archive)
	})
	if err != nil {
		return taken, err
	}
	return taken, errors.Join(c.release(), c.host.Engine.RemoveMachines(ctx, c.Name), c.host.Engine.RemoveMachines(ctx, c.management.Name))
}

func (c *Cluster) quiesce(ctx context.Context) error {
	if err := c.removeManagers(ctx); err != nil {
		return err
	}
	if err := restore.Quiesce(ctx, c); err != nil || c.SelfHosted {
		return err
	}
	return restore.Quiesce(ctx, c.management)
}

func (c *Cluster) saveAsked(ctx context.Context, archive io.Writer) error {
	files, err := c.balancer.Agent().Files(ctx, path.Dir(balancerConfig))
	if err != nil {
		return err
	}
	saved := asked{Containers: []request{c.container(c.balancer.Hostname()).asked}, BalancerConfig: string(files[path.Base(balancerConfig)])}
	for _, node := range clusters.With(c, clusters.ControlPlane, clusters.Worker) {
		saved.Containers = append(saved.Containers, c.container(node.Hostname()).asked)
	}
	return json.NewEncoder(archive).Encode(saved)
}

func (c *Cluster) restoreFrom(ctx context.Context, from snapshot.Snapshot, tell func(string), log io.Writer) (err error) {
	c.call(strings.TrimPrefix(from.Cluster, managementPrefix))
	if c.network, err = nodes.NewNetwork(from.Subnet, c.DualStack); err != nil {
		return err
	}
	// Neither is cut short for the other's sake, as the engine would go on to make a container that nobody removes.
	var both errgroup.Group
	startManagers := c.startOwnManagers
	if !c.SelfHosted {
		startManagers = c.startManagement
		both.Go(func() error { return c.management.Restore(ctx, from, func(string) {}) })
	}
	both.Go(func() error {
		if err := c.boot(ctx, from); err != nil {
			return err
		}
		tell("the machines have booted")
		return restore.Start(ctx, c, from, tell)
	})
	if err := both.Wait(); err != nil {
		return err
	}
	if err := startManagers(ctx); err != nil {
		return err
	}
	tell("the managers are ready")
	manifests, err := c.manifests()
	_, unwritten := log.Write(manifests)
	return errors.Join(err, unwritten, c.awaitMachines(ctx))
}

// boot makes the containers again, as if CAPD had asked for them.
func (c *Cluster) boot(ctx context.Context, from snapshot.Snapshot) error {
	archive, err := from.Open(askedArchive)
	if err != nil {
		return err
	}
	var saved asked
	if err := errors.Join(json.NewDecoder(archive).Decode(&saved), archive.Close()); err != nil {
		return err
	}
	var machines errgroup.Group
	for _, one := range saved.Containers {
		made, err := c.createContainer(ctx, one)
		if err != nil {
			return errors.Join(err, machines.Wait())
		}
		made.config = saved.BalancerConfig
		machines.Go(func() error { return c.start(ctx, made) })
	}
	return machines.Wait()
}
