// Package host describes the machine that relapse runs on. It changes nothing.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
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
	// Slowdown is the factor by which relapse's own deadlines were stretched. Zero stands for 1.
	Slowdown int `json:"slowdown,omitempty"`
}

// Describe leaves empty what the kernel will not tell.
func Describe() Facts {
	facts := Facts{Architecture: runtime.GOARCH, CPUs: runtime.NumCPU(), MemoryMiB: memory().Total >> 20}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		facts.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	// In a container, its own limit is what counts.
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			facts.MemoryMiB = min(facts.MemoryMiB, limit>>20)
		}
	}
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
		facts.Cgroups = "v2"
	} else if _, err := os.Stat("/sys/fs/cgroup"); err == nil {
		facts.Cgroups = "v1"
	}
	return facts
}

// RunsClusters says what to do on a system that does not.
func RunsClusters() error {
	if runtime.GOOS == "linux" {
		return nil
	}
	return errors.New("clusters need a Linux host, as relapse copies itself into each node: run it in a Linux VM that has Docker, " +
		"such as limactl start template:docker-rootful")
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

// Needs is what a scenario asks of the machine that its nodes run on.
type Needs struct {
	CPUs      int
	MemoryMiB uint64
	Features  []string
}

// Features lists those that can be asked for.
func Features() []string { return []string{"fuse", "ipv6", "cgroup-v1", "cgroup-v2"} }

// EngineIsElsewhere reports whether DOCKER_HOST may name another machine.
func EngineIsElsewhere() bool {
	engine := os.Getenv("DOCKER_HOST")
	return engine != "" && !strings.HasPrefix(engine, "unix:")
}

// Lacks says which of some needs this machine does not meet. It cannot tell for an engine that is on another.
// A system that runs no cluster at all is no reason to skip one scenario.
func Lacks(needs Needs) error {
	if EngineIsElsewhere() || RunsClusters() != nil {
		return nil
	}
	facts := Describe()
	features := []string{"cgroup-" + facts.Cgroups}
	for feature, file := range map[string]string{"fuse": "/dev/fuse", "ipv6": "/proc/net/if_inet6"} {
		if _, err := os.Stat(file); err == nil {
			features = append(features, feature)
		}
	}
	return needs.unmet(facts, features)
}

func (n Needs) unmet(facts Facts, features []string) error {
	var lacks []string
	if facts.CPUs < n.CPUs {
		lacks = append(lacks, fmt.Sprintf("%d CPUs (it has %d)", n.CPUs, facts.CPUs))
	}
	// The kernel keeps some of a machine's memory from its total.
	if facts.MemoryMiB < n.MemoryMiB-n.MemoryMiB/8 {
		lacks = append(lacks, fmt.Sprintf("%d MiB of memory (it has %d)", n.MemoryMiB, facts.MemoryMiB))
	}
	for _, feature := range n.Features {
		if !slices.Contains(features, feature) {
			lacks = append(lacks, feature)
		}
	}
	if lacks == nil {
		return nil
	}
	return fmt.Errorf("the host lacks %s", strings.Join(lacks, ", "))
}
