package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters/engine"
)

// Clean removes the clusters that runs have kept or left, and the private engine. It says what it removed.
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
		var count int
		if count, err = users.RemoveAll(ctx); count > 0 && err == nil {
			removed = append(removed, fmt.Sprintf("%d containers and networks from your Docker", count))
		}
	}
	return removed, errors.Join(privateErr, err)
}
