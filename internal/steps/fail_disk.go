package steps

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/agent/disk"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "failDisk", Fields: "node path", Deadline: 3 * time.Minute,
		Doc: "Fails each write and sync with EIO. `path` is at or under one of the node's disks.",
	}, func(a scenario.Args) FailDisk {
		node, path := onDisk(a)
		return FailDisk{node, path}
	})
}

// FailDisk answers each write and sync under Path with an I/O error.
type FailDisk struct{ Node, Path string }

func (a FailDisk) String() string {
	return fmt.Sprintf("fail each write and sync under %s on %s", a.Path, a.Node)
}

func (a FailDisk) fault(e env) Fault {
	return diskRule{e.disk(a.Node, a.Path), disk.Rule{Path: a.Path, Fail: true}}
}
