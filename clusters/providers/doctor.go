package providers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/wait"
)

// Finding is one thing that a run needs of the host. Err says what to do if it is lacking.
type Finding struct {
	Name, Detail string
	Err          error
}

// Doctor says whether this host can run so many nodes at once. It starts nothing and changes nothing.
func Doctor(ctx context.Context, cacheDir, artifactsDir string, nodes int) []Finding {
	if err := host.RunsClusters(); err != nil {
		return []Finding{{Name: "machine", Err: err}}
	}
	facts := host.Describe()
	machine := Finding{Name: "machine", Detail: fmt.Sprintf("%d CPUs, %d MiB, Linux %s, cgroup %s", facts.CPUs, facts.MemoryMiB, facts.Kernel, facts.Cgroups)}
	if err := checkSize(facts, nodes); err != nil {
		machine.Err = fmt.Errorf("%s: %w", machine.Detail, err)
	}
	ctx = stretched(ctx)
	if slowdown := wait.Slowdown(ctx); slowdown > 1 {
		machine.Detail += fmt.Sprintf(", slow enough for deadlines %d times as long", slowdown)
	}
	findings := []Finding{machine, engineFinding(ctx, &cache.Cache{Dir: cacheDir})}
	if !host.EngineIsElsewhere() {
		detail, err := host.CheckInotify(nodes)
		findings = append(findings, Finding{"inotify", detail, err})
	}
	for _, room := range Rooms(cacheDir, artifactsDir) {
		free, err := room.Check()
		findings = append(findings, Finding{"disk", fmt.Sprintf("%d MiB free for %s", free, room.Dir), err})
	}
	return findings
}

func checkSize(facts host.Facts, nodes int) error {
	switch {
	case facts.MemoryMiB < 3500:
		return errors.New("use a machine with at least 4 GB")
	case facts.CPUs < 2 && nodes > 1:
		return errors.New("one CPU holds one node, so use a machine with at least 2")
	}
	return nil
}

// Rooms is the free space that a run needs.
func Rooms(cacheDir, artifactsDir string) []host.Room {
	room := host.Room{Dir: cacheDir, MiB: 5120, Variable: "RELAPSE_CACHE"}
	// A first run also builds its images, and loads them into the engine.
	if loaded, _ := fs.Glob(os.DirFS(cacheDir), "entries/loaded-*"); len(loaded) == 0 {
		room.MiB = 8192
	}
	return []host.Room{room, {Dir: artifactsDir, MiB: 100, Variable: "ARTIFACTS"}}
}

func engineFinding(ctx context.Context, store *cache.Cache) Finding {
	users, err := engine.Users(ctx, store)
	if err != nil {
		return Finding{Name: "engine", Err: err}
	}
	if users != nil {
		setup, err := users.Describe(ctx)
		return Finding{"engine", "your Docker " + users.Version + ", with " + setup, err}
	}
	missing, err := engine.CheckPrivate()
	finding := Finding{"engine", "no Docker answers, so a run starts a private dockerd", err}
	if len(missing) > 0 {
		finding.Detail += ", with " + strings.Join(missing, ", ") + " unpacked into the cache"
	}
	return finding
}
