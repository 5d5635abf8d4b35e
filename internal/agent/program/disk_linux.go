package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/internal/agent/disk"
)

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
