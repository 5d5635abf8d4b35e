package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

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
func Lacks(needs Needs) error {
	if EngineIsElsewhere() {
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
