// Package providers is the way into the packages below clusters: it has each provider by its name, and looks after
// what they leave on the host.
package providers

import (
	"context"
	"errors"
	"fmt"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/kept"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/wait"
)

// Host is the cache and the engine that the providers of one run share. It has to be closed.
type Host = setup.Host

var registered = map[string]func(*Host) clusters.Provider{"kind": func(host *Host) clusters.Provider { return kind.Provider{Host: host} }}

// Register is for the init of a provider that a program has to ask for.
func Register(name string, provider func(*Host) clusters.Provider) { registered[name] = provider }

// New returns one of clusters.Providers. It starts nothing.
func New(name string, host *Host) (clusters.Provider, error) {
	if registered[name] == nil {
		return nil, fmt.Errorf(`this program cannot run provider %s: add import _ "github.com/relapse/relapse/framework/%[1]s"`, name)
	}
	return registered[name](host), nil
}

// OpenEngine returns the engine that a run would use, for a test that puts containers of its own beside a run's.
func OpenEngine(ctx context.Context, store *cache.Cache) (*engine.Engine, error) {
	return engine.Open(ctx, store, false)
}

// stretched gives what is done outside a run the deadlines of a run, or a slow host's Docker would seem to be absent.
func stretched(ctx context.Context) context.Context {
	slowdown, _ := host.Slowdown() // A run refuses a bad value.
	return wait.WithSlowdown(ctx, slowdown)
}

// KeptNode is a node of a cluster that a run has left for its user.
type KeptNode = kept.Node

// ErrNoSuch marks the errors that come from asking for a cluster or a node that is not there.
var ErrNoSuch = kept.ErrNoSuch

// FindKept takes "" for the latest cluster, and for its first control plane that is up.
func FindKept(ctx context.Context, store *cache.Cache, cluster, node string) (KeptNode, error) {
	found, err := kept.Open(stretched(ctx), store, cluster)
	if err != nil {
		return KeptNode{}, err
	}
	return found.Node(node)
}

// Clean removes the clusters that runs have kept or left, the node images and the private engine, and with
// entries all else in the cache. It says what it removed.
func Clean(ctx context.Context, cacheDir string, entries bool) (removed []string, err error) {
	ctx = stretched(ctx)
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
