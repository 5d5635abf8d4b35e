package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/release"
)

// OpenClusterAPI builds the managers of a checkout of Cluster API, and clusterctl beside them. Its version is the first
// of the newest release line that it lists. What the compiler prints goes to log.
func OpenClusterAPI(ctx context.Context, dir string, log io.Writer) (Build, error) {
	build, err := openClusterAPI(ctx, dir, log)
	if err != nil {
		return Build{}, fmt.Errorf("the Cluster API in %s: %w", dir, err)
	}
	return build, nil
}

func openClusterAPI(ctx context.Context, dir string, log io.Writer) (b Build, err error) {
	dir, err = filepath.Abs(dir)
	if err := cmp.Or(host.RunsClusters(), err); err != nil {
		return b, err
	}
	if b.Version, err = newestLine(dir); err != nil {
		return b, err
	}
	// Upstream's own builds go into bin, and git ignores that.
	out := filepath.Join(dir, "bin", "relapse")
	for _, manager := range release.Managers() {
		name := manager + release.ManagerSuffix
		if err := goBuild(ctx, filepath.Join(dir, release.ManagerDir(manager, b.Version)), filepath.Join(out, name), log); err != nil {
			return b, err
		}
		binary, err := release.OpenBinary(name + "=" + filepath.Join(out, name))
		if err != nil {
			return b, err
		}
		binary.Release, binary.Last, binary.From = b.Version, false, dir
		b.Binaries = append(b.Binaries, binary)
	}
	return b, goBuild(ctx, filepath.Join(dir, "cmd", "clusterctl"), filepath.Join(out, "clusterctl"), log)
}

func newestLine(dir string) (release.Version, error) {
	var metadata struct{ ReleaseSeries []struct{ Major, Minor int } }
	text, err := os.ReadFile(filepath.Join(dir, "metadata.yaml"))
	if err := cmp.Or(err, yaml.Unmarshal(text, &metadata)); err != nil {
		return release.Version{}, fmt.Errorf("it is no checkout: %w", err)
	}
	var lines []release.Version
	for _, line := range metadata.ReleaseSeries {
		lines = append(lines, release.Version{Major: line.Major, Minor: line.Minor})
	}
	if len(lines) == 0 {
		return release.Version{}, errors.New("its metadata.yaml lists no release line")
	}
	return slices.MaxFunc(lines, release.Version.Compare), nil
}

// goBuild has the flags with which releases are built, so that both share their compiled libraries.
func goBuild(ctx context.Context, dir, output string, log io.Writer) error {
	cmd := command.New(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", output, ".")
	system, machine, _ := strings.Cut(platform, "/")
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+machine)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := command.RunGroup(cmd, syscall.SIGKILL); err != nil {
		return fmt.Errorf("%w: %w", ErrBuild, err)
	}
	return nil
}
