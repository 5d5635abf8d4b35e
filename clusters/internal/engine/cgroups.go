package engine

import (
	"errors"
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
