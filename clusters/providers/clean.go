package providers

import (
	"context"
	"errors"
	"fmt"

	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/kept"
	"github.com/relapse/relapse/internal/cache"
)

// Clean removes the clusters that runs have kept or left, the node images and the private engine, and with
// entries all else in the cache. It says what it removed.
func Clean(ctx context.Context, cacheDir string, entries bool) (removed []string, err error) {
	store := &cache.Cache{Dir: cacheDir}
	unlock, err := store.TryLock(cache.InUse)
	if errors.Is(err, cache.ErrBusy) {
		return nil, errors.New("a run is using this cache: wait for it to end, or interrupt it")
	}
	if err != nil {
		return nil, err
	}
	defer unlock()

	found, privateErr := engine.RemovePrivate(ctx, store)
	if found && privateErr == nil {
		removed = append(removed, "the private engine, with its clusters and images")
	}
	users, err := engine.Users(ctx, store)
	if users != nil {
		objects, objectsErr := users.RemoveAll(ctx)
		volumes, volumesErr := users.RemoveVolumes(ctx)
		objects += volumes
		tags, tagsErr := users.RemoveImages(ctx, images.OwnTags(store))
		if err = errors.Join(objectsErr, volumesErr, tagsErr); err == nil && objects+tags > 0 {
			removed = append(removed, fmt.Sprintf("%d containers, networks, volumes and images from your Docker", objects+tags))
		}
	}
	err = errors.Join(privateErr, err, kept.Forget(store), store.RemoveUnfinished())
	// The private engine's programs are among the entries, and one that would not stop still needs them.
	if entries && privateErr == nil {
		count, emptyErr := store.Empty()
		if err = errors.Join(err, emptyErr); count > 0 {
			removed = append(removed, fmt.Sprintf("%d entries of the cache", count))
		}
	}
	return removed, err
}
