package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent/disk"
)

// stallProof is how long a sync must hang to count as stalled.
const stallProof = 2 * time.Second

// diskPath is a path in one of the cluster's disks.
type diskPath struct {
	node             clusters.Node
	mountpoint, path string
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

func (d diskPath) slow(delay time.Duration) diskRule {
	return diskRule{d, disk.Rule{Path: d.path, Delay: delay}}
}
func (d diskPath) stall() diskRule { return diskRule{d, disk.Rule{Path: d.path, Stall: true}} }
func (d diskPath) fail() diskRule  { return diskRule{d, disk.Rule{Path: d.path, Fail: true}} }

func (d diskRule) send(ctx context.Context, change func(net.Conn, disk.Rule) error) error {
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
	return change(conn, d.rule)
}

func (d diskRule) Inject(ctx context.Context, _ io.Writer) error { return d.send(ctx, disk.Add) }
func (d diskRule) Heal(ctx context.Context, _ io.Writer) error   { return d.send(ctx, disk.Remove) }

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

// fillDisk is refused for a disk that has no bound, since that one is the host's.
type fillDisk struct {
	diskPath
	bounded bool
}

func (f fillDisk) ballast() string { return path.Join(f.path, "relapse-ballast") }

func (f fillDisk) Inject(ctx context.Context, _ io.Writer) error {
	if !f.bounded {
		return fmt.Errorf("%s is no disk with a size on %s: declare one in cluster.disks", f.path, f.node.Name())
	}
	err := clusters.Run(ctx, f.node, nil, []string{"dd", "if=/dev/zero", "of=" + f.ballast(), "bs=1M"})
	if err != nil && strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		return nil
	}
	return err
}

func (f fillDisk) Confirm(ctx context.Context) (string, error) { return f.fails(ctx, syscall.ENOSPC) }

func (f fillDisk) Heal(ctx context.Context, log io.Writer) error {
	return clusters.Run(ctx, f.node, log, []string{"rm", "--force", "--", f.ballast()})
}

func (f fillDisk) ConfirmHealed(ctx context.Context) (string, error) { return f.syncs(ctx, stallProof) }
