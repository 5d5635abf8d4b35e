// Package cache keeps what is slow to make, under a key drawn from all that shapes it.
package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/relapse/relapse/internal/host"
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

// IsKey reports whether Key could have returned a text.
var IsKey = regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString

// Get returns the directory of the entry with this name and these inputs, calling build to fill it if there is none.
// An entry appears whole or not at all.
func (c *Cache) Get(ctx context.Context, name string, inputs []string, build func(dir string) error) (string, error) {
	return c.get(ctx, name, inputs, func() bool { return true }, build)
}

// Has reports whether Get would find an entry.
func (c *Cache) Has(name string, inputs []string) bool {
	_, err := os.Stat(c.Path(name, inputs))
	return err == nil
}

// Path is the directory that Get would return.
func (c *Cache) Path(name string, inputs []string) string {
	return filepath.Join(c.entries(), name+"-"+Key(inputs...))
}

// turns has a semaphore for the directory of each entry that this process has asked for.
var turns sync.Map

// get also builds an entry that is there and no longer sound.
func (c *Cache) get(ctx context.Context, name string, inputs []string, sound func() bool, build func(dir string) error) (string, error) {
	dir := c.Path(name, inputs)
	// Parts of one set-up need the same entries, and wait for each other without a word.
	turn, _ := turns.LoadOrStore(dir, semaphore.NewWeighted(1))
	if err := turn.(*semaphore.Weighted).Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer turn.(*semaphore.Weighted).Release(1)
	unlock, err := c.Lock(ctx, filepath.Base(dir))
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(dir); err == nil && sound() {
		Touch(dir)
		return dir, nil
	}
	if err := Remove(dir); err != nil {
		return "", err
	}

	partial := dir + partialSuffix
	if err := os.MkdirAll(partial, 0o755); err != nil {
		return "", err
	}
	if err := c.Progress.Part(ctx, "set-up", name, func() error { return build(partial) }); err != nil {
		return "", errors.Join(fmt.Errorf("making %s: %w", name, err), os.RemoveAll(partial))
	}
	return dir, os.Rename(partial, dir)
}

// Room is what a guarded job has to leave free on the cache's disk.
func (c *Cache) Room() host.Room {
	return host.Room{Dir: c.Dir, MiB: host.ReserveMiB, Variable: "RELAPSE_CACHE"}
}

func (c *Cache) entries() string { return filepath.Join(c.Dir, "entries") }

// entryName leaves out what is unfinished, and whatever else the user keeps in the directory.
var entryName = regexp.MustCompile(`^(.+)-[0-9a-f]{16}$`)

// Find lists the directories of the entries with this name, whatever their inputs. "" stands for any name.
func (c *Cache) Find(name string) (dirs []string) {
	entries, _ := os.ReadDir(c.entries()) // A cache that cannot be read fails at the next Get.
	for _, entry := range entries {
		if match := entryName.FindStringSubmatch(entry.Name()); match != nil && (name == "" || match[1] == name) {
			dirs = append(dirs, filepath.Join(c.entries(), entry.Name()))
		}
	}
	return dirs
}

// Owner marks what is made from this cache in an engine that others may share.
func (c *Cache) Owner() string {
	hostname, _ := os.Hostname() // Without one, the cache's path still tells users apart.
	return Key(hostname, c.Dir)
}

// ID tells this cache from one of the same path in another container.
func (c *Cache) ID(ctx context.Context) (string, error) {
	dir, err := c.Get(ctx, "cache-id", nil, func(dir string) error { return os.WriteFile(filepath.Join(dir, "id"), []byte(rand.Text()), 0o644) })
	if err != nil {
		return "", err
	}
	id, err := os.ReadFile(filepath.Join(dir, "id"))
	return string(id), err
}

// Touch marks an entry as just used, which makes it the last that Trim takes.
func Touch(dir string) {
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // An entry of another user serves all the same.
}

// Remove takes an entry away whole, even if the process dies meanwhile.
func Remove(dir string) error {
	partial := dir + partialSuffix
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.Rename(dir, partial); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(partial)
}

// Scratch makes a directory for short-lived files, which RemoveUnfinished removes if its user could not.
func (c *Cache) Scratch() (string, error) {
	entries := c.entries()
	if err := os.MkdirAll(entries, 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(entries, "scratch-*"+partialSuffix)
}

// RemoveUnfinished removes what killed processes were in the middle of. No process may be using the cache.
func (c *Cache) RemoveUnfinished() error {
	entries := c.entries()
	names, err := fs.Glob(os.DirFS(entries), "*"+partialSuffix)
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(entries, name)))
	}
	return err
}

// Value is Get for an entry whose build also gives a value, which is kept in it as JSON.
func Value[T any](ctx context.Context, c *Cache, name string, inputs []string, build func(dir string) (T, error)) (value T, dir string, err error) {
	const file = "components.json"
	dir, err = c.Get(ctx, name, inputs, func(dir string) error {
		built, err := build(dir)
		data, encodeErr := json.Marshal(built)
		return errors.Join(err, encodeErr, os.WriteFile(filepath.Join(dir, file), data, 0o644))
	})
	if err != nil {
		return value, "", err
	}
	data, err := os.ReadFile(filepath.Join(dir, file))
	return value, dir, cmp.Or(err, json.Unmarshal(data, &value))
}
