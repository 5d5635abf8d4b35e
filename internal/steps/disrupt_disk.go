package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent/disk"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "slowDisk", Fields: "node path delay", Deadline: 3 * time.Minute,
		Doc: "Makes each sync take `delay`, at most 1m. `path` is at or under one of the node's `cluster.disks`.",
	}, func(a fields) DisruptDisk {
		return onDisk(a, disk.Rule{Delay: a.Required("delay").DurationAtMost(time.Minute)})
	})
	registerFault(kind{Name: "stallDisk", Fields: "node path", Deadline: 3 * time.Minute,
		Doc: "Blocks each sync until it is healed. `path` is at or under one of the node's disks.",
	}, func(a fields) DisruptDisk { return onDisk(a, disk.Rule{Stall: true}) })
	registerFault(kind{Name: "failDisk", Fields: "node path", Deadline: 3 * time.Minute,
		Doc: "Fails each write and sync with EIO. `path` is at or under one of the node's disks.",
	}, func(a fields) DisruptDisk { return onDisk(a, disk.Rule{Fail: true}) })
}

// DisruptDisk is a rule for the FUSE server of one of a node's disks.
type DisruptDisk struct {
	Node string
	disk.Rule
}

func (a DisruptDisk) String() string {
	switch {
	case a.Fail:
		return fmt.Sprintf("fail each write and sync under %s on %s", a.Path, a.Node)
	case a.Stall:
		return fmt.Sprintf("block each sync under %s on %s", a.Path, a.Node)
	}
	return fmt.Sprintf("make each sync under %s on %s take %s", a.Path, a.Node, scenario.Short(a.Delay))
}

func (a DisruptDisk) fault(e env) Fault { return diskRule{e.disk(a.Node, a.Path), a.Rule} }

// onDisk reads a path that has to be on one of the node's disks.
func onDisk(a fields, rule disk.Rule) DisruptDisk {
	node, path := a.Node(), a.Required("path").Path()
	a.Demand(a.Optional("path"), func(s scenario.Scope) error {
		if _, ok := s.Cluster.DiskOf(node, path); !ok && !s.ClusterFlawed("disks") {
			return fmt.Errorf("%s is on no disk of %s; declare one, as in cluster.disks: [{node: %[2]s, path: %s}]", scenario.Quote(path), scenario.Either(scenario.IsRole(node), "cp-0", node), scenario.ExampleDisk(path))
		}
		return nil
	}, a.Optional("node"))
	rule.Path = path
	return DisruptDisk{node, rule}
}

// stallProof is how long a sync must hang to count as stalled.
const stallProof = 2 * time.Second

// diskPath is a path in one of the cluster's disks.
type diskPath struct {
	node             clusters.Node
	mountpoint, path string
}

func (e env) disk(node, path string) diskPath {
	mount, _ := e.Plan.Cluster.DiskOf(node, path)
	return diskPath{e.Node(node), mount.Path, path}
}

// syncs confirms that a write and a sync work, and take less than limit.
func (d diskPath) syncs(ctx context.Context, limit time.Duration) (string, error) {
	took, err := d.node.Agent().Sync(ctx, d.path)
	if err == nil && took >= limit {
		err = fmt.Errorf("a sync under %s still takes %s", d.path, took)
	}
	return fmt.Sprintf("a sync under %s took %s", d.path, took.Round(10*time.Microsecond)), err
}

// fails confirms that a write or a sync ends with this error.
func (d diskPath) fails(ctx context.Context, want syscall.Errno) (string, error) {
	_, err := d.node.Agent().Sync(ctx, d.path)
	if err == nil || !strings.HasSuffix(err.Error(), want.Error()) {
		return "", errors.Join(fmt.Errorf("a write under %s does not end with %q", d.path, want.Error()), err)
	}
	return fmt.Sprintf("a write under %s ends with %q", d.path, want.Error()), nil
}

// diskRule is a rule of the disk's FUSE server.
type diskRule struct {
	diskPath
	rule disk.Rule
}

func (d diskRule) send(ctx context.Context, inForce bool) error {
	// A role may have picked a node that the scenario gave no disk.
	if d.mountpoint == "" {
		return fmt.Errorf("%s is on no disk of %s: declare one in cluster.disks", d.path, d.node.Name())
	}
	conn, err := d.node.Agent().Dial(ctx, "unix", clusters.DiskControl(d.mountpoint))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return disk.Change{Rule: d.rule, InForce: inForce}.Send(conn)
}

func (d diskRule) Inject(ctx context.Context, _ io.Writer) error { return d.send(ctx, true) }

func (d diskRule) Heal(ctx context.Context, _ io.Writer) error { return d.send(ctx, false) }

func (d diskRule) Confirm(ctx context.Context) (string, error) {
	switch {
	case d.rule.Fail:
		return d.fails(ctx, syscall.EIO)
	case d.rule.Stall:
		bounded, cancel := context.WithTimeout(ctx, stallProof)
		defer cancel()
		if _, err := d.node.Agent().Sync(bounded, d.path); ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return "", errors.Join(fmt.Errorf("a sync under %s does not hang", d.path), err)
		}
		return fmt.Sprintf("a sync under %s has not returned after %s", d.path, stallProof), nil
	}
	took, err := d.node.Agent().Sync(ctx, d.path)
	if err == nil && took < d.rule.Delay {
		err = fmt.Errorf("a sync under %s takes only %s", d.path, took)
	}
	return fmt.Sprintf("a sync under %s took %s", d.path, took.Round(time.Millisecond)), err
}

func (d diskRule) ConfirmHealed(ctx context.Context) (string, error) {
	return d.syncs(ctx, cmp.Or(d.rule.Delay, stallProof))
}
