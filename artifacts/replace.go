package artifacts

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrForeign is the refusal to replace a user's file.
var ErrForeign = errors.New("relapse did not write it and will not replace it: move it away, or choose another directory")

// CanReplace is nil if nothing is at path, or a regular file whose content ours recognises. relapse makes no links, so
// a link is foreign whatever it leads to. A command that writes several files asks for each before it writes any.
func CanReplace(path string, ours func(old io.Reader) bool) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a link or otherwise no plain file, so %w", path, ErrForeign)
	}
	// The flags are for a link or a FIFO that has taken the file's place since.
	old, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	if !ours(old) {
		return fmt.Errorf("%s exists, but %w", path, ErrForeign)
	}
	return nil
}

// Replace gives path what write writes, unless CanReplace refuses. A reader sees the old content or the new, and an
// error leaves the old. It makes the directory if there is none. It does not redact.
func Replace(path string, ours func(old io.Reader) bool, write func(io.Writer) error) error {
	if err := CanReplace(path, ours); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// os.CreateTemp would make a file that only its owner can read, which a CI service's uploader may not be.
	file, err := os.OpenFile(filepath.Join(dir, ".relapse-"+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	// Writing may take long enough for a file to appear, so the question is asked again.
	if err = errors.Join(write(file), file.Close(), CanReplace(path, ours)); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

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

// ReplaceWith is Replace for content that is in memory.
func ReplaceWith(path string, ours func(old io.Reader) bool, content []byte) error {
	return Replace(path, ours, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

func anyContent(io.Reader) bool { return true }
