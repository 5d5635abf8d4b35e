// Package debian gets programs and root filesystems from Debian's packages without installing anything on the host.
package debian

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
)

// Need is a program and the package that has it.
type Need struct{ Program, Package string }

// Toolbox is a directory of unpacked packages. The zero value stands for the host's own programs.
type Toolbox struct{ dir string }

// Missing lists the packages of the programs that the host lacks. It fails if they cannot be fetched either.
func Missing(needs ...Need) ([]string, error) {
	var programs, packages []string
	for _, need := range needs {
		if (Toolbox{}).Find(need.Program) == "" {
			programs = append(programs, need.Program)
			packages = append(packages, need.Package)
		}
	}
	slices.Sort(packages)
	packages = slices.Compact(packages)
	if _, err := exec.LookPath("apt-get"); err != nil && len(packages) > 0 {
		return nil, fmt.Errorf("missing %s, and there is no apt-get to fetch from: install %s or put it on PATH",
			strings.Join(programs, ", "), strings.Join(packages, ", "))
	}
	return packages, nil
}

// Provide returns a toolbox in which every needed program is found, unpacking into the cache those that the host lacks.
func Provide(ctx context.Context, store *cache.Cache, needs ...Need) (Toolbox, error) {
	packages, err := Missing(needs...)
	if err != nil || len(packages) == 0 {
		return Toolbox{}, err
	}
	wanted := slices.Clone(packages)
	if slices.Contains(packages, "docker.io") {
		// From Debian 13 the client is a package of its own. apt passes over a pattern that matches nothing.
		wanted = append(wanted, "?exact-name(docker-cli)")
	}
	dir, err := store.Get(ctx, "tools-"+strings.Join(packages, "+"), wanted, func(dir string) error {
		if err := host.Guard(ctx, []host.Room{store.Room()}, func(ctx context.Context) error { return unpack(ctx, dir, wanted) }); err != nil {
			return err
		}
		return Toolbox{dir}.check(needs)
	})
	if err != nil {
		return Toolbox{}, fmt.Errorf("%w\ninstall %s yourself, or mend apt's sources", err, strings.Join(packages, ", "))
	}
	return Toolbox{dir}, nil
}

func (t Toolbox) check(needs []Need) error {
	for _, need := range needs {
		if t.Find(need.Program) == "" {
			return fmt.Errorf("this host's package %s has no %s", need.Package, need.Program)
		}
	}
	return nil
}

func unpack(ctx context.Context, dir string, packages []string) error {
	state := filepath.Join(dir, "apt")
	for _, sub := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(state, sub), 0o755); err != nil {
			return err
		}
	}
	// The host's hooks would act on the host's own package lists.
	config := filepath.Join(state, "apt.conf")
	if err := os.WriteFile(config, []byte("#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"), 0o644); err != nil {
		return err
	}
	apt := func(args ...string) error {
		return command.RunGroup(command.New(ctx, "apt-get", append([]string{
			"-qq", "-c", config, "-o", "Dir::State::lists=" + state + "/lists", "-o", "Dir::Cache=" + state,
			"-o", "Dir::Cache::archives=" + state + "/archives", "-o", "Debug::NoLocking=1",
			"-o", "Dir::State::extended_states=" + state + "/extended_states", "-o", "Dir::Log=" + state,
		}, args...)...), syscall.SIGKILL)
	}
	// One dead third-party source fails the update, yet the download may still work.
	updateErr := apt("update")
	if err := apt(append([]string{"install", "--download-only", "--reinstall", "--no-install-recommends"}, packages...)...); err != nil {
		return errors.Join(updateErr, err)
	}
	archives, err := os.ReadDir(filepath.Join(state, "archives"))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if filepath.Ext(archive.Name()) != ".deb" {
			continue
		}
		if err := command.Run(command.New(ctx, "dpkg-deb", "-x", filepath.Join(state, "archives", archive.Name()), dir)); err != nil {
			return err
		}
	}
	// Installing would make these names through update-alternatives.
	if slices.Contains(packages, "iptables") {
		for _, name := range []string{"iptables", "ip6tables"} {
			if err := os.Symlink("xtables-nft-multi", filepath.Join(dir, "usr/sbin", name)); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(state)
}

func (t Toolbox) path() []string {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/sbin")
	if t.dir != "" {
		for _, sub := range []string{"usr/sbin", "usr/bin", "sbin", "bin"} {
			dirs = append(dirs, filepath.Join(t.dir, sub))
		}
	}
	return dirs
}

// Find returns the path of a program, the host's own first, or "" if there is none.
func (t Toolbox) Find(program string) string {
	for _, dir := range t.path() {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// Env is what to add to the environment so that the toolbox's programs find each other and their libraries.
func (t Toolbox) Env() []string {
	env := []string{"PATH=" + strings.Join(t.path(), ":")}
	if t.dir == "" {
		return env
	}
	for name, pattern := range map[string]string{"LD_LIBRARY_PATH": "usr/lib/*-linux-gnu", "XTABLES_LIBDIR": "usr/lib/*-linux-gnu/xtables"} {
		if dirs, _ := filepath.Glob(filepath.Join(t.dir, pattern)); len(dirs) > 0 {
			env = append(env, name+"="+strings.Join(dirs, ":"))
		}
	}
	return env
}
