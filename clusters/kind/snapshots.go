package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/cache"
)

// Restoring is what Restore needs of its caller.
type Restoring struct {
	Cache *cache.Cache
	Log   io.Writer
	// Finish gets a cluster that has just been created, and returns once that is fit for a snapshot.
	Finish func(context.Context) error
	// Tell gets a line at the end of each phase, and for each snapshot that cannot be used.
	Tell func(string)
}

// Restore starts the cluster from a snapshot, and returns when that was taken. If none is free it first creates a
// cluster and takes one. That cluster is never handed on, so that all which are have the same past.
// What it made stays until Delete, also when it fails, and the snapshot until DiscardSnapshot.
func (c *Cluster) Restore(ctx context.Context, r Restoring) (time.Time, error) {
	snapshots, err := c.snapshots(r.Cache)
	if err != nil {
		return time.Time{}, err
	}
	usable, err := snapshots.Usable(time.Now(), r.Tell)
	if err != nil {
		return time.Time{}, err
	}
	own := c.Name
	for _, found := range usable {
		if err := c.engine.ClaimNetwork(ctx, found.Cluster, found.Subnet); err != nil {
			_, _ = fmt.Fprintf(r.Log, "the snapshot of %s is not free: %v\n", found.Cluster, err) // Whoever reads the log finds out.
			continue
		}
		err := c.restoreFrom(ctx, found, r.Tell)
		if err == nil || ctx.Err() != nil {
			return found.Taken, err
		}
		r.Tell("a snapshot is thrown away, as no cluster came up from it: " + err.Error())
		if err := errors.Join(c.DiscardSnapshot(), c.Delete(ctx)); err != nil {
			return time.Time{}, err
		}
		c.call(own)
		break
	}

	r.Tell("no snapshot of this cluster is free, so one is made")
	taken, err := c.take(ctx, snapshots, r)
	if err != nil {
		return time.Time{}, err
	}
	if err := c.restoreFrom(ctx, taken, r.Tell); err != nil {
		return time.Time{}, fmt.Errorf("a new snapshot could not be restored, and --fresh does without: %w", err)
	}
	return taken.Taken, nil
}

// DiscardSnapshot throws away the snapshot of a cluster that was restored, and has turned out unfit.
func (c *Cluster) DiscardSnapshot() error {
	if c.origin == nil {
		return nil
	}
	origin := c.origin
	c.origin = nil
	return origin.Discard()
}

func (c *Cluster) snapshots(store *cache.Cache) (snapshot.Store, error) {
	spec, specErr := json.Marshal(c.Spec)
	// Another build of relapse may make another cluster of the same Spec.
	self, selfErr := program.Digest()
	snapshots := snapshot.Store{Cache: store, Shape: cache.Key(string(spec), self)}
	for _, node := range c.nodes {
		snapshots.Nodes = append(snapshots.Nodes, node.Name())
	}
	return snapshots, errors.Join(specErr, selfErr)
}

// take leaves the network and no machine, so that nobody else can claim the new snapshot first.
func (c *Cluster) take(ctx context.Context, snapshots snapshot.Store, r Restoring) (taken snapshot.Snapshot, err error) {
	if err := c.Create(ctx, r.Cache, r.Log); err != nil {
		return taken, err
	}
	if err := r.Finish(ctx); err != nil {
		return taken, err
	}
	if err := c.quiesce(ctx); err != nil {
		return taken, fmt.Errorf("stopping the cluster for a snapshot: %w", err)
	}
	taken, err = snapshots.Take(ctx, snapshot.Snapshot{Cluster: c.Name, Subnet: c.Network.Subnet(), Taken: time.Now().UTC()},
		func(node string, archive io.Writer) error { return pack(ctx, c.find(node), archive) })
	if err != nil {
		return taken, err
	}
	r.Tell("the snapshot is saved")
	return taken, errors.Join(c.Release(), c.engine.RemoveMachines(ctx, c.Name))
}
