package scenario

import (
	"fmt"
	"strings"
)

const (
	minDisk = mebi
	maxDisk = 2 * gibi
)

func (v Value) disks() (disks []Disk, rules []rule) {
	for _, item := range v.Items("a disk") {
		a := item.args(&rules, "node", "path", "size")
		disk := Disk{Node: a.Node(), Path: a.Required("path").Path(), Bytes: a.Optional("size").Size(0, minDisk, maxDisk)}
		if IsRole(disk.Node) {
			a.Optional("node").Failf("a disk is mounted as its node boots, so it needs a name and not the role %s", disk.Node)
		}
		path := a.Optional("path")
		if err := checkDiskPath(disk.Path); err != nil {
			path.Failf("%v", err)
		}
		for _, other := range disks {
			if other.Node == disk.Node && disk.Node != "" && checkDiskPath(other.Path) == nil && (within(disk.Path, other.Path) || within(other.Path, disk.Path)) {
				path.Failf("the disk %s overlaps the disk %s of the same node", Quote(disk.Path), Quote(other.Path))
				break
			}
		}
		disks = append(disks, disk)
	}
	return disks, rules
}

func checkDiskPath(path string) error {
	if !strings.HasPrefix(path, "/var/lib/") && !strings.HasPrefix(path, "/mnt/") {
		return fmt.Errorf("the disk %s must be under /var/lib/ or /mnt/", Quote(path))
	}
	for _, reserved := range []string{"/var/lib/containerd", "/var/lib/kubelet", "/var/lib/relapse"} {
		if within(path, reserved) {
			return fmt.Errorf("a disk cannot be at or under %s, which the node itself needs", reserved)
		}
	}
	return nil
}

// DiskOf returns the disk of the node that path is, or lies in. For a role it looks on every node.
func (c Cluster) DiskOf(node, path string) (Disk, bool) {
	for _, disk := range c.Disks {
		if (disk.Node == node || IsRole(node)) && within(path, disk.Path) {
			return disk, true
		}
	}
	return Disk{}, false
}

func within(path, directory string) bool {
	rest, ok := strings.CutPrefix(path, directory)
	return ok && (rest == "" || rest[0] == '/')
}

// ExampleDisk keeps a message from proposing a disk that would be refused in turn.
func ExampleDisk(path string) string {
	return Either(checkDiskPath(path) == nil, path, "/var/lib/etcd")
}
