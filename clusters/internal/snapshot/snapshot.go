// Package snapshot keeps the state of stopped clusters in the cache. It knows no engine, and not what the state is.
package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

// Life is how long a snapshot is used. What expires first in a cluster is kubeadm's join token, after 24 hours.
const Life = 20 * time.Hour

const noteFile = "snapshot.json"

// Snapshot is one cluster's state. Its certificates hold its name and its addresses, so a restored cluster keeps both,
// and an engine can run only one cluster of a snapshot at a time.
type Snapshot struct {
	Cluster string
	Subnet  netip.Prefix
	Taken   time.Time
	// Digests has that of each node's archive.
	Digests map[string]string

	dir string
}

// Store is the snapshots of clusters of one shape.
type Store struct {
	Cache *cache.Cache
	// Shape is a key of everything that makes the cluster what it is.
	Shape string
	Nodes []string
}

func (s Store) name() string { return "snapshot-" + s.Shape }

// Usable returns those that can be used now. It removes the others, and tells why.
func (s Store) Usable(now time.Time, tell func(string)) (usable []Snapshot, err error) {
	for _, dir := range s.Cache.Find(s.name()) {
		found, unfit := s.read(dir, now)
		if unfit == nil {
			usable = append(usable, found)
			continue
		}
		tell("a snapshot is thrown away, as " + unfit.Error())
		err = errors.Join(err, cache.Remove(dir))
	}
	return usable, err
}

func (s Store) read(dir string, now time.Time) (Snapshot, error) {
	found := Snapshot{dir: dir}
	note, err := os.ReadFile(filepath.Join(dir, noteFile))
	if err != nil || json.Unmarshal(note, &found) != nil || found.Cluster == "" || !found.Subnet.IsValid() {
		return found, errors.New("its note is damaged")
	}
	// The certificates of one from the future are not valid yet.
	if age := now.Sub(found.Taken); age < 0 || age > Life {
		return found, fmt.Errorf("it is %s old", age.Round(time.Minute))
	}
	for _, node := range s.Nodes {
		if digest, err := release.Digest(found.archive(node)); err != nil || digest != found.Digests[node] {
			return found, fmt.Errorf("the archive of %s is damaged", node)
		}
	}
	return found, nil
}

// Take saves a snapshot. write is called for all nodes at once.
func (s Store) Take(ctx context.Context, taken Snapshot, write func(node string, archive io.Writer) error) (_ Snapshot, err error) {
	taken.dir, err = s.Cache.Get(ctx, s.name(), []string{taken.Cluster, taken.Taken.String()}, func(dir string) error {
		taken.dir, taken.Digests = dir, map[string]string{}
		// The archives hold the cluster's keys.
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
		var writing errgroup.Group
		for _, node := range s.Nodes {
			writing.Go(func() error {
				archive, err := os.Create(taken.archive(node))
				if err != nil {
					return err
				}
				return errors.Join(write(node, archive), archive.Close())
			})
		}
		err := writing.Wait()
		for _, node := range s.Nodes {
			if err == nil {
				taken.Digests[node], err = release.Digest(taken.archive(node))
			}
		}
		if err != nil {
			return err
		}
		note, err := json.Marshal(taken)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, noteFile), note, 0o600))
	})
	return taken, err
}

func (s Snapshot) archive(node string) string { return filepath.Join(s.dir, node+".tar") }

// Open reads a node's archive.
func (s Snapshot) Open(node string) (*os.File, error) {
	cache.Touch(s.dir)
	return os.Open(s.archive(node))
}

// Discard removes one from which no cluster came up. It does nothing to the zero Snapshot.
func (s Snapshot) Discard() error {
	if s.dir == "" {
		return nil
	}
	return cache.Remove(s.dir)
}
