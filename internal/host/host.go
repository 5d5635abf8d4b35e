// Package host describes the machine that relapse runs on. It changes nothing.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Facts are what a reader of a result needs to know about the machine.
type Facts struct {
	Kernel       string `json:"kernel"`
	Architecture string `json:"architecture"`
	CPUs         int    `json:"cpus"`
	MemoryMiB    uint64 `json:"memoryMiB"`
	Cgroups      string `json:"cgroups"`
	// Engine is Docker's version and whose it is. It is empty if none was reached.
	Engine string `json:"engine"`
}

// Describe leaves empty what the kernel will not tell.
func Describe() Facts {
	facts := Facts{Architecture: runtime.GOARCH, CPUs: runtime.NumCPU()}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		facts.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		facts.MemoryMiB = info.Totalram * uint64(info.Unit) >> 20
	}
	// In a container, its own limit is what counts.
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			facts.MemoryMiB = min(facts.MemoryMiB, limit>>20)
		}
	}
	var cgroups unix.Statfs_t
	if unix.Statfs("/sys/fs/cgroup", &cgroups) == nil {
		facts.Cgroups = "v1"
		if cgroups.Type == unix.CGROUP2_SUPER_MAGIC {
			facts.Cgroups = "v2"
		}
	}
	return facts
}

// Room is a directory and the free space that it needs.
type Room struct {
	Dir string
	MiB uint64
	// Variable is the one that moves the directory.
	Variable string
}

// Check returns the free space in MiB, and says what to do if it is too little. The directory need not exist yet.
func (r Room) Check() (uint64, error) {
	var stat unix.Statfs_t
	dir := r.Dir
	err := unix.Statfs(dir, &stat)
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		err = unix.Statfs(dir, &stat)
	}
	if err != nil {
		return 0, fmt.Errorf("%s cannot be used, so set %s to another directory: %w", r.Dir, r.Variable, err)
	}
	free := stat.Bavail * uint64(stat.Bsize) >> 20
	if free < r.MiB {
		return free, fmt.Errorf("the disk of %s is too full, with %d MiB free of the %d MiB needed: free some space, or set %s to a directory on another disk",
			r.Dir, free, r.MiB, r.Variable)
	}
	return free, nil
}
