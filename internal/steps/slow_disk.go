package steps

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/agent/disk"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "slowDisk", Fields: "node path delay", Deadline: 3 * time.Minute,
		Doc: "Makes each sync take `delay`, at most 1m. `path` is at or under one of the node's `cluster.disks`.",
	}, func(a scenario.Args) SlowDisk {
		node, path := onDisk(a)
		return SlowDisk{node, path, a.Required("delay").DurationAtMost(time.Minute)}
	})
}

// SlowDisk makes each sync of a file under Path take Delay. Path lies in one of the cluster's Disks.
type SlowDisk struct {
	Node, Path string
	Delay      time.Duration
}

func (a SlowDisk) String() string {
	return fmt.Sprintf("make each sync under %s on %s take %s", a.Path, a.Node, scenario.Short(a.Delay))
}

func (a SlowDisk) fault(e env) Fault {
	return diskRule{e.disk(a.Node, a.Path), disk.Rule{Path: a.Path, Delay: a.Delay}}
}
