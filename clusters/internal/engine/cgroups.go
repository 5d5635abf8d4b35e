package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const cgroupRoot = "/sys/fs/cgroup"

// findCgroups lists every cgroup called name, and those below it, in each hierarchy under root. Parents come first.
func findCgroups(root, name string) (dirs []string) {
	// Other programs' cgroups come and go during the walk, so its errors mean nothing.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.Contains(path+"/", "/"+name+"/") {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}

// thawCgroups is for cgroup v1, where a frozen process does not die even of SIGKILL.
func thawCgroups(root, name string) {
	for _, dir := range findCgroups(root, name) {
		// Only one hierarchy has the file. A cgroup that stays frozen shows when it cannot be removed.
		_ = os.WriteFile(filepath.Join(dir, "freezer.state"), []byte("THAWED"), 0o644)
	}
}

func removeCgroups(root, name string) error {
	for _, dir := range slices.Backward(findCgroups(root, name)) {
		if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// canNestCgroups refuses the root of a container's cgroup namespace on cgroup v2 while processes are in it. Unlike the
// host's root, that can then hand no controller down to the nodes. The processes are not relapse's to move.
func canNestCgroups(root string) error {
	if _, err := os.Stat(filepath.Join(root, "cgroup.type")); err != nil {
		return nil // cgroup v1 has no such file, and nor has the true root.
	}
	if processes, err := os.ReadFile(filepath.Join(root, "cgroup.procs")); err != nil || len(processes) == 0 {
		return err
	}
	return fmt.Errorf("this container's processes keep a private dockerd from making cgroups: move them first, with "+
		"mkdir -p %[1]s/init && xargs -n1 <%[1]s/cgroup.procs >%[1]s/init/cgroup.procs", root)
}
