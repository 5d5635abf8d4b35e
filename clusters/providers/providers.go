// Package providers is the way into the packages below clusters: it has each provider by its name, and looks after
// what they leave on the host.
package providers

import (
	"context"
	"fmt"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/capd"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/kept"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/cache"
)

// Host is the cache and the engine that the providers of one run share. It has to be closed.
type Host = setup.Host

// New returns one of clusters.Providers. It starts nothing.
func New(name string, host *Host) (clusters.Provider, error) {
	switch name {
	case "kind":
		return kind.Provider{Host: host}, nil
	case "capd":
		return capd.Provider{Host: host}, nil
	}
	return nil, fmt.Errorf("there is no provider %q", name)
}

// OpenEngine returns the engine that a run would use, for a test that puts containers of its own beside a run's.
func OpenEngine(ctx context.Context, store *cache.Cache) (*engine.Engine, error) {
	return engine.Open(ctx, store, false)
}

// KeptNode is a node of a cluster that a run has left for its user.
type KeptNode = kept.Node

// ErrNoSuch marks the errors that come from asking for a cluster or a node that is not there.
var ErrNoSuch = kept.ErrNoSuch

// FindKept takes "" for the latest cluster, and for its first control plane that is up.
func FindKept(ctx context.Context, store *cache.Cache, cluster, node string) (KeptNode, error) {
	found, err := kept.Open(ctx, store, cluster)
	if err != nil {
		return KeptNode{}, err
	}
	return found.Node(node)
}
