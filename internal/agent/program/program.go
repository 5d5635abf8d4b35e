// Package program makes the importing executable act as the agent on the machines that relapse has installed it on.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/disk"
	"github.com/relapse/relapse/internal/agent/elector"
	"github.com/relapse/relapse/internal/release"
)

// Self is the executable to copy to agent.Path.
const Self = "/proc/self/exe"

// Digest is that of Self.
var Digest = sync.OnceValues(func() (string, error) { return release.Digest(Self) })

// Dispatching here makes it work in any program that imports relapse, test binaries included.
func init() {
	if !isAgent(os.Args, agent.Path) {
		return
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// isAgent goes by the installed file, which only relapse's own machines and pods have. A name alone could be the
// importer's, and neither systemd nor a kubelet can hand on a descriptor.
func isAgent(args []string, installed string) bool {
	if len(args) == 0 || args[0] != installed {
		return false
	}
	_, err := os.Stat(installed)
	return err == nil
}

func run(args []string) error {
	if len(args) == 0 {
		go agent.KeepLogs(context.Background())
		return agent.Serve(struct {
			io.Reader
			io.WriteCloser
		}{os.Stdin, os.Stdout})
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	switch {
	case args[0] == "disk" && len(args) == 5:
		return serveDisk(ctx, args[1], args[2], args[3], args[4])
	case args[0] == "elect" && len(args) == 3:
		return elector.Run(ctx, args[1], args[2])
	case args[0] == "linger":
		// It takes no notice of SIGTERM, so its pod takes the whole grace period to stop.
		for {
			_ = unix.Pause()
		}
	}
	return fmt.Errorf("the agent has no command %q", args)
}

// serveDisk bounds a disk by keeping it in a tmpfs, since a loop device would be the host's.
func serveDisk(ctx context.Context, backing, mountpoint, control, size string) error {
	if err := errors.Join(os.MkdirAll(backing, 0o700), os.MkdirAll(mountpoint, 0o700)); err != nil {
		return err
	}
	if size != "0" {
		if err := unix.Mount("tmpfs", backing, "tmpfs", 0, "mode=0700,size="+size); err != nil {
			return fmt.Errorf("mounting a tmpfs on %s: %w", backing, err)
		}
	}
	if err := unix.Mknod("/dev/fuse", unix.S_IFCHR|0o600, int(unix.Mkdev(10, 229))); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("making /dev/fuse: %w", err)
	}
	systemd, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	if err != nil {
		return err
	}
	// If this is lost, systemd says that the service did not start in time.
	return disk.Serve(ctx, backing, mountpoint, control, func() { _, _ = io.WriteString(systemd, "READY=1") })
}
