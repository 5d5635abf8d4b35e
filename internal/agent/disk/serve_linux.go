package disk

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// unmountGrace bounds the wait for a detached mount to fall out of use. A
// container that has it bound can keep it for ever.
const unmountGrace = 2 * time.Second

// Serve mounts backing at mountpoint, listens on the unix socket control, calls
// ready, and serves until ctx ends or it is unmounted. It then releases stalled
// syncs and unmounts. Files still open keep working until this process exits.
func Serve(ctx context.Context, backing, mountpoint, control string, ready func()) error {
	backing, err := filepath.Abs(backing)
	if err != nil {
		return err
	}
	mountpoint, err = filepath.Abs(mountpoint)
	if err != nil {
		return err
	}
	if within(backing, mountpoint) || within(mountpoint, backing) {
		return fmt.Errorf("the backing directory %s and the mountpoint %s overlap", backing, mountpoint)
	}
	listener, err := listen(control)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	f := newFaults()
	server, err := mount(backing, mountpoint, f)
	if err != nil {
		return fmt.Errorf("mounting %s at %s: %w", backing, mountpoint, err)
	}
	unmounted := make(chan struct{})
	go func() {
		server.Wait()
		close(unmounted)
	}()
	deaf := make(chan error, 1)
	go func() { deaf <- accept(listener, f, mountpoint) }()
	ready()

	select {
	case <-unmounted:
		return detachDead(mountpoint)
	case err = <-deaf:
	case <-ctx.Done():
	}
	f.end()
	// EINVAL means that someone else detached it first.
	if failure := unix.Unmount(mountpoint, unix.MNT_DETACH); failure != nil && !errors.Is(failure, unix.EINVAL) {
		return errors.Join(err, fmt.Errorf("unmounting %s: %w", mountpoint, failure))
	}
	select {
	case <-unmounted:
	case <-time.After(unmountGrace):
	}
	return err
}

func mount(backing, mountpoint string, f *faults) (*fuse.Server, error) {
	if err := detachDead(mountpoint); err != nil {
		return nil, err
	}
	loopback, err := fs.NewLoopbackRoot(backing)
	if err != nil {
		return nil, err
	}
	root := &node{loopback.(*fs.LoopbackNode), mountpoint, f}
	root.RootData.RootNode = root
	// Every change goes through the kernel, so its caches cannot go stale.
	cached := time.Hour
	return fs.Mount(mountpoint, root, &fs.Options{
		AttrTimeout:     &cached,
		EntryTimeout:    &cached,
		NullPermissions: true,
		MountOptions: fuse.MountOptions{
			FsName:            backing,
			Name:              "relapse",
			DirectMountStrict: true,
			AllowOther:        true,
			Options:           []string{"default_permissions"},
			// Passthrough would take writes around the faults.
			DisabledCapabilities: fuse.CAP_PASSTHROUGH,
			// Otherwise each write costs a getxattr, and drops the pages that
			// bbolt has mapped.
			DisableXAttrs:            true,
			ExplicitDataCacheControl: true,
		},
	})
}

// detachDead removes a mount whose server is gone. It asks with statfs because
// the kernel answers stat from its cache.
func detachDead(mountpoint string) error {
	if err := unix.Statfs(mountpoint, &unix.Statfs_t{}); !errors.Is(err, unix.ENOTCONN) {
		return nil
	}
	if err := unix.Unmount(mountpoint, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("removing the dead mount at %s: %w", mountpoint, err)
	}
	return nil
}
