package scenario

import (
	"fmt"
	"time"
)

const maxDelay = time.Minute

func slowDisk(a stepArgs) Action {
	node, path := a.onDisk()
	return SlowDisk{node, path, a.required("delay").durationAtMost(maxDelay)}
}

func stallDisk(a stepArgs) Action {
	node, path := a.onDisk()
	return StallDisk{node, path}
}

func failDisk(a stepArgs) Action {
	node, path := a.onDisk()
	return FailDisk{node, path}
}

func (a args) onDisk() (node, path string) {
	node, path = a.node(), a.required("path").path()
	a.demand(a.optional("path"), func(s scope) error {
		if _, ok := s.Cluster.DiskOf(node, path); !ok && !s.cluster.flawed("disks") {
			return fmt.Errorf("%s is on no disk of %s; declare one, as in cluster.disks: [{node: %[2]s, path: %s}]", quote(path), either(isRole(node), "cp-0", node), exampleDisk(path))
		}
		return nil
	}, a.optional("node"))
	return node, path
}

func fillDisk(a stepArgs) Action {
	node, path := a.node(), a.required("path").path()
	a.demand(a.optional("path"), func(s scope) error {
		switch disk, ok := s.Cluster.DiskOf(node, path); {
		case s.cluster.flawed("disks"):
		case ok && disk.Path != path:
			return fmt.Errorf("fillDisk fills a whole disk; write %s", quote(disk.Path))
		case disk.Bytes == 0:
			return fmt.Errorf("fillDisk needs a disk with a size, as in cluster.disks: [{node: %s, path: %s, size: 512Mi}]", node, exampleDisk(path))
		}
		return nil
	}, a.optional("node"))
	return FillDisk{node, path}
}

// exampleDisk keeps a message from proposing a disk that would be refused in turn.
func exampleDisk(path string) string {
	return either(checkDiskPath(path) == nil, path, "/var/lib/etcd")
}
