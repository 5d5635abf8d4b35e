package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// lock waits for other runs, which hold it for one write. The kernel frees it if its holder dies. It is on a file of its
// own, since NFS passes no lock on a directory to other machines, and that file goes when the lock does.
func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
		if errors.Is(err, fs.ErrPermission) {
			// It may be that of another user's run.
			if theirs, theirErr := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0); theirErr == nil {
				file, err = theirs, nil
			}
		}
		if err != nil {
			return nil, err
		}
		lockErr := syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
		locked, statErr := file.Stat()
		if err := errors.Join(lockErr, statErr); err != nil {
			return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
		}
		// The holder before may have removed the file that was waited for.
		if current, err := os.Lstat(path); err == nil && os.SameFile(locked, current) {
			return func() { _, _ = os.Remove(path), file.Close() }, nil
		}
		_ = file.Close() // Nothing was written.
	}
}
