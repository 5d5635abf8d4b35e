// Package checkout finds the programs in a Kubernetes build's output, and has a checkout of Kubernetes or of Cluster
// API build them first.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/release"
)

// Build is every program of one version of Kubernetes, or every manager of Cluster API.
type Build struct {
	Version  release.Version
	Binaries []release.Binary
}

// ErrBuild marks a checkout that does not compile.
var ErrBuild = errors.New("it could not be built")

const platform = "linux/" + runtime.GOARCH

// outputs are where make, a build in Docker and a release's archive put the programs. The first is a checkout's.
var outputs = []string{"_output/local/bin/" + platform, ".", "local/bin/" + platform, "dockerized/bin/" + platform, "bin", "server/bin"}

// Open takes a checkout, its _output, or a directory of programs. What make prints goes to log.
func Open(ctx context.Context, dir string, log io.Writer) (Build, error) {
	build, err := open(ctx, dir, log)
	if err != nil {
		return Build{}, fmt.Errorf("the Kubernetes in %s: %w", dir, err)
	}
	return build, nil
}

func open(ctx context.Context, dir string, log io.Writer) (b Build, err error) {
	// Without a slash, kubeadm would be looked for on PATH.
	dir, err = filepath.Abs(dir)
	if err := cmp.Or(host.RunsClusters(), err); err != nil {
		return b, err
	}
	if _, err := os.Stat(dir); err != nil {
		return b, err
	}
	// A checkout is always built, so that old output cannot pass for its source.
	if _, err := os.Stat(filepath.Join(dir, "cmd", "kubeadm")); err == nil {
		if err := runMake(ctx, dir, log); err != nil {
			return b, fmt.Errorf("%w: %w", ErrBuild, err)
		}
	}
	at := slices.IndexFunc(outputs, func(output string) bool {
		_, err := os.Stat(filepath.Join(dir, output, "kubeadm"))
		return err == nil
	})
	if at < 0 {
		return b, errors.New("it is no checkout, and has no kubeadm")
	}
	for _, program := range release.Programs() {
		binary, err := release.OpenBinary(program + "=" + filepath.Join(dir, outputs[at], program))
		if err != nil {
			return b, fmt.Errorf("%w; all of %s are needed, and --binary takes single ones", err, strings.Join(release.Programs(), ", "))
		}
		b.Binaries = append(b.Binaries, binary)
	}
	says, err := command.Output(command.New(ctx, b.Binaries[0].Path, "version", "--output=short"))
	if err != nil {
		return b, err
	}
	if b.Version, err = release.Parse(strings.TrimSpace(string(says))); err != nil || b.Version.Major != 1 {
		return b, fmt.Errorf("its kubeadm calls itself %q: build it with make in a clone that has its tags, or set KUBE_GIT_VERSION", bytes.TrimSpace(says))
	}
	for i := range b.Binaries {
		b.Binaries[i].Release, b.Binaries[i].Last, b.Binaries[i].From = b.Version, false, dir
	}
	return b, nil
}

func runMake(ctx context.Context, dir string, log io.Writer) error {
	cmd := command.New(ctx, "make", "WHAT=cmd/"+strings.Join(release.Programs(), " cmd/"))
	// A node's libc may be older than this host's.
	cmd.Env = append(cmd.Env, "KUBE_STATIC_OVERRIDES=kubelet", "KUBE_BUILD_PLATFORMS="+platform)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	return command.RunGroup(cmd, syscall.SIGKILL)
}
