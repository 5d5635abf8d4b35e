package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters/engine"
	"github.com/relapse/relapse/internal/clusters/images"
	"github.com/relapse/relapse/internal/clusters/kept"
)

// Clean removes the clusters that runs have kept or left, the node images and the private engine. It says what it removed.
func Clean(ctx context.Context, cacheDir string) (removed []string, err error) {
	store := &cache.Cache{Dir: cacheDir}
	unlock, err := store.TryLock(runsLock)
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
		tags, tagsErr := users.RemoveImages(ctx, images.LocalRepository)
		if err = errors.Join(objectsErr, tagsErr); err == nil && objects+tags > 0 {
			removed = append(removed, fmt.Sprintf("%d containers, networks and images from your Docker", objects+tags))
		}
	}
	return removed, errors.Join(privateErr, err, kept.Forget(store), store.RemoveUnfinished())
}
