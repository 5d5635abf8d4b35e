package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

// ErrBusy means that someone else holds a lock.
var ErrBusy = errors.New("it is in use")

// InUse is the lock that all who read or build entries share, and that whoever removes some holds alone.
const InUse = "runs"

// Lock waits for the named lock. The kernel frees it if the process dies.
func (c *Cache) Lock(ctx context.Context, name string) (unlock func(), err error) {
	return c.await(ctx, name, syscall.LOCK_EX)
}

// Share waits until nobody holds the named lock alone, and keeps anyone from doing so.
func (c *Cache) Share(ctx context.Context, name string) (unlock func(), err error) {
	return c.await(ctx, name, syscall.LOCK_SH)
}

// TryLock takes the named lock or returns ErrBusy.
func (c *Cache) TryLock(name string) (unlock func(), err error) {
	return c.try(name, syscall.LOCK_EX)
}

// Mark is TryLock for a name that is used once, whose file goes when the lock does.
func (c *Cache) Mark(name string) (end func(), err error) {
	unlock, err := c.TryLock(name)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(filepath.Join(c.Dir, "locks", name)) // An empty file does no harm.
		unlock()
	}, nil
}

// Marked reports whether a mark is locked, or was by a process that has died.
func (c *Cache) Marked(name string) bool {
	_, err := os.Stat(filepath.Join(c.Dir, "locks", name))
	return err == nil
}

func (c *Cache) await(ctx context.Context, name string, mode int) (unlock func(), err error) {
	if unlock, err = c.try(name, mode); !errors.Is(err, ErrBusy) {
		return unlock, err
	}
	err = c.Progress.Do("set-up: wait for "+name+", which is in use", func() error {
		return wait.Until(ctx, name, 200*time.Millisecond, func(context.Context) error {
			unlock, err = c.try(name, mode)
			return err
		})
	})
	return unlock, err
}

func (c *Cache) try(name string, mode int) (func(), error) {
	dir := filepath.Join(c.Dir, "locks")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	unlock := func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), mode|syscall.LOCK_NB); err != nil {
		unlock()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrBusy
		}
		return nil, err
	}
	return unlock, nil
}
