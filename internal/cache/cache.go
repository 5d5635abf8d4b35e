// Package cache keeps what is slow to make, under a key drawn from all that shapes it.
package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/relapse/relapse/internal/progress"
)

const partialSuffix = ".partial"

// Cache is a directory of finished entries. Several processes may share it.
type Cache struct {
	Dir      string
	Progress *progress.Printer
}

// DefaultDir is $RELAPSE_CACHE, or else relapse's directory in the user's cache.
func DefaultDir() (string, error) {
	if dir := os.Getenv("RELAPSE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache directory, so set RELAPSE_CACHE: %w", err)
	}
	return filepath.Join(dir, "relapse"), nil
}

// Key is a short digest of its inputs.
func Key(inputs ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", inputs))
	return fmt.Sprintf("%x", sum[:8])
}

// Get returns the directory of the entry with this name and these inputs, calling build to fill it if there is none.
// An entry appears whole or not at all.
func (c *Cache) Get(ctx context.Context, name string, inputs []string, build func(dir string) error) (string, error) {
	entry := name + "-" + Key(inputs...)
	dir := filepath.Join(c.Dir, "entries", entry)
	unlock, err := c.Lock(ctx, entry)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	partial := dir + partialSuffix
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o755)); err != nil {
		return "", err
	}
	if err := c.Progress.Do("set-up: "+name, func() error { return build(partial) }); err != nil {
		return "", errors.Join(fmt.Errorf("making %s: %w", name, err), os.RemoveAll(partial))
	}
	return dir, os.Rename(partial, dir)
}

// Scratch makes a directory for short-lived files, which RemoveUnfinished removes if its user could not.
func (c *Cache) Scratch() (string, error) {
	entries := filepath.Join(c.Dir, "entries")
	if err := os.MkdirAll(entries, 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(entries, "scratch-*"+partialSuffix)
}

// RemoveUnfinished removes what killed processes were in the middle of. No process may be using the cache.
func (c *Cache) RemoveUnfinished() error {
	entries := filepath.Join(c.Dir, "entries")
	names, err := fs.Glob(os.DirFS(entries), "*"+partialSuffix)
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(entries, name)))
	}
	return err
}
