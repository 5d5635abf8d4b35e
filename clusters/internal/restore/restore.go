// Package restore saves the state of a kubeadm cluster, and starts a cluster from it on new machines. It knows nothing
// of who makes those.
package restore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/wait"
)

// limit bounds the time that a snapshot which is no good can cost.
const limit = 4 * time.Minute

// Store returns the snapshots of clusters that have the same JSON in shape, and these archives.
func Store[Shape any](host *setup.Host, shape Shape, arrangement, archives []string) (snapshot.Store, error) {
	text, shapeErr := json.Marshal(shape)
	// Another build of relapse may make another cluster of the same shape.
	self, selfErr := program.Digest()
	key := cache.Key(append([]string{string(text), self}, arrangement...)...)
	return snapshot.Store{Cache: host.Cache, Shape: key, Nodes: archives}, errors.Join(shapeErr, selfErr)
}

// Way is a provider's part in starting one cluster from a snapshot.
type Way struct {
	// Take creates a cluster and saves it. It leaves the network and no machine, so that nobody else can claim the new
	// snapshot first.
	Take func(context.Context) (snapshot.Snapshot, error)
	// From starts a snapshot's cluster on its network, which is there.
	From func(context.Context, snapshot.Snapshot) error
	// Undo removes what From has made, and readies the cluster for Take.
	Undo func(context.Context) error
}

// Any starts the cluster from a snapshot, and returns that even if it fails. If none is free it first creates a cluster
// and takes one. That cluster is never handed on, so that all which are have the same past.
func (w Way) Any(ctx context.Context, host *setup.Host, store snapshot.Store, tell func(string), log io.Writer) (none snapshot.Snapshot, _ error) {
	from := func(found snapshot.Snapshot) error {
		ctx, cancel := wait.Within(ctx, limit)
		defer cancel()
		return w.From(ctx, found)
	}
	usable, err := store.Usable(time.Now(), tell)
	if err != nil {
		return none, err
	}
	for _, found := range usable {
		if err := host.Engine.ClaimNetwork(ctx, found.Cluster, found.Subnet); err != nil {
			_, _ = fmt.Fprintf(log, "the snapshot of %s is not free: %v\n", found.Cluster, err) // Whoever reads the log finds out.
			continue
		}
		err := from(found)
		if err == nil || ctx.Err() != nil {
			return found, err
		}
		tell("a snapshot is thrown away, as no cluster came up from it: " + err.Error())
		if err := errors.Join(found.Discard(), w.Undo(ctx)); err != nil {
			return none, err
		}
		break
	}

	tell("no snapshot of this cluster is free, so one is made")
	taken, err := w.Take(ctx)
	if err != nil {
		return none, err
	}
	tell("the snapshot is saved")
	if err := from(taken); err != nil {
		return taken, fmt.Errorf("a new snapshot could not be restored, and --fresh does without: %w", err)
	}
	return taken, nil
}

func joined(c clusters.Cluster) []clusters.Node {
	return clusters.With(c, clusters.ControlPlane, clusters.Worker)
}
