package steps

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/agent/disk"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "stallDisk", Fields: "node path", Deadline: 3 * time.Minute,
		Doc: "Blocks each sync until it is healed. `path` is at or under one of the node's disks.",
	}, func(a scenario.Args) StallDisk {
		node, path := onDisk(a)
		return StallDisk{node, path}
	})
}

// StallDisk blocks each sync under Path until it is healed.
type StallDisk struct{ Node, Path string }

func (a StallDisk) String() string {
	return fmt.Sprintf("block each sync under %s on %s", a.Path, a.Node)
}

func (a StallDisk) fault(e env) Fault {
	return diskRule{e.disk(a.Node, a.Path), disk.Rule{Path: a.Path, Stall: true}}
}
