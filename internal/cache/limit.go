package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// DefaultLimit is $RELAPSE_CACHE_LIMIT in bytes, or else 30 GiB.
func DefaultLimit() (int64, error) {
	text := cmp.Or(os.Getenv("RELAPSE_CACHE_LIMIT"), "30Gi")
	limit, err := resource.ParseQuantity(text)
	// A bare 20 is meant as gigabytes, and would empty the cache.
	if err != nil || limit.Value() < 1e6 {
		return 0, fmt.Errorf("RELAPSE_CACHE_LIMIT is %q: want a size with its unit, such as 20Gi or 500M", text)
	}
	return limit.Value(), nil
}

// Object is an image or a volume that an entry stands for in an engine, so that it counts towards the limit.
type Object struct {
	// Kind is Docker's word for it.
	Kind, Name string
	Bytes      int64
}

const objectFile = "held.json"

// Ensure makes sure that an engine has something. build makes it, and returns its size.
func (c *Cache) Ensure(ctx context.Context, name string, object Object, there func() bool, build func() (int64, error)) error {
	_, err := c.get(ctx, name, []string{object.Kind, object.Name}, there, func(dir string) (err error) {
		if object.Bytes, err = build(); err != nil {
			return err
		}
		data, err := json.Marshal(object)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, objectFile), data, 0o644)
	})
	return err
}

type usage struct {
	dir    string
	used   time.Time
	bytes  int64
	object Object
}

func measure(dir string) usage {
	u := usage{dir: dir}
	// What cannot be read counts as nothing.
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path == dir {
			u.used = info.ModTime()
		} else if err == nil && info.Mode().IsRegular() {
			u.bytes += info.Size()
		}
		return nil
	})
	if data, err := os.ReadFile(filepath.Join(dir, objectFile)); err == nil && json.Unmarshal(data, &u.object) == nil {
		u.bytes += u.object.Bytes
	}
	return u
}

// Trim removes the entries that have been unused for longest, until the rest fit the limit. It spares those used
// since a time, and those whose object remove refuses. No other process may be using the cache.
func (c *Cache) Trim(limit int64, since time.Time, remove func(Object) error) (freed int64, err error) {
	var all []usage
	var total int64
	for _, dir := range c.Find("") {
		u := measure(dir)
		all, total = append(all, u), total+u.bytes
	}
	slices.SortStableFunc(all, func(a, b usage) int { return a.used.Compare(b.used) })
	for _, u := range all {
		if total-freed <= limit || !u.used.Before(since) {
			break
		}
		if u.object.Name != "" && remove(u.object) != nil {
			continue
		}
		if err := Remove(u.dir); err != nil {
			return freed, err
		}
		freed += u.bytes
	}
	return freed, nil
}

// Empty removes every entry, and counts them. No process may be using the cache.
func (c *Cache) Empty() (removed int, err error) {
	for _, dir := range c.Find("") {
		err, removed = errors.Join(err, Remove(dir)), removed+1
	}
	return removed, err
}
