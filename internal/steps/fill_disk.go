package steps

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "fillDisk", Fields: "node path", Deadline: 3 * time.Minute,
		Doc: "Takes all the free space. `path` is itself a disk, and one with a `size`.",
	}, func(a fields) FillDisk {
		node, path := a.Node(), a.Required("path").Path()
		a.Demand(a.Optional("path"), func(s scenario.Scope) error {
			switch disk, ok := s.Cluster.DiskOf(node, path); {
			case s.ClusterFlawed("disks"):
			case ok && disk.Path != path:
				return fmt.Errorf("fillDisk fills a whole disk; write %s", scenario.Quote(disk.Path))
			case disk.Bytes == 0:
				return fmt.Errorf("fillDisk needs a disk with a size, as in cluster.disks: [{node: %s, path: %s, size: 512Mi}]", node, scenario.ExampleDisk(path))
			}
			return nil
		}, a.Optional("node"))
		return FillDisk{node, path}
	})
}

type FillDisk struct{ Node, Path string }

func (a FillDisk) String() string { return fmt.Sprintf("fill the disk %s on %s", a.Path, a.Node) }

func (a FillDisk) fault(e env) Fault {
	mount, _ := e.Plan.Cluster.DiskOf(a.Node, a.Path)
	return fillDisk{e.disk(a.Node, a.Path), mount.Bytes > 0}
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
