// Package kept finds the clusters that runs have left for their users, and looks into their nodes through the engine.
package kept

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
)

// Cluster is what a run notes of one, in the cache.
type Cluster struct {
	Name, Plan, Arm string
	Since           time.Time
	// Private is true if it is on the private engine.
	Private bool
	// Run is the engine's name for the one that made it.
	Run   string
	Nodes []Node
}

// Node is one of its nodes.
type Node struct {
	Name, Container, Address string
	Role                     clusters.Role

	// Open sets these.
	power  clusters.Power
	engine *engine.Engine
}

// Add notes a node, if it has a container.
func (c *Cluster) Add(node clusters.Node) {
	if node.Power() != clusters.Absent {
		c.Nodes = append(c.Nodes, Node{Name: node.Name(), Container: node.Hostname(), Address: node.Addresses()[0].String(), Role: node.Role()})
	}
}

func dir(store *cache.Cache) string { return filepath.Join(store.Dir, "kept") }

// Save writes the note.
func (c *Cluster) Save(store *cache.Cache) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir(store), 0o755), os.WriteFile(filepath.Join(dir(store), c.Name), data, 0o644))
}

// Runs lists those that have kept a cluster.
func Runs(store *cache.Cache) (runs []string, err error) {
	all, err := list(store)
	for _, c := range all {
		runs = append(runs, c.Run)
	}
	return runs, err
}

// Forget removes all notes.
func Forget(store *cache.Cache) error { return os.RemoveAll(dir(store)) }

// ErrNoSuch marks the errors that come from asking for a cluster or a node that is not there.
var ErrNoSuch = errors.New("there is no such")

// Open returns the cluster of that name or, for "", the latest.
func Open(ctx context.Context, store *cache.Cache, name string) (*Cluster, error) {
	all, err := list(store)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, c := range all {
		switch there, err := c.attach(ctx, store); {
		case err != nil:
			return nil, err
		case there && (name == "" || name == c.Name):
			return c, nil
		case there:
			others = append(others, fmt.Sprintf("%s, the %s arm of %s", c.Name, c.Arm, c.Plan))
		}
	}
	if len(others) == 0 {
		return nil, fmt.Errorf("%w cluster, as none is kept: keep one with relapse run --hold", ErrNoSuch)
	}
	return nil, fmt.Errorf("%w cluster as %q (kept: %s)", ErrNoSuch, name, strings.Join(others, "; "))
}

// list has the latest first.
func list(store *cache.Cache) (all []*Cluster, err error) {
	entries, err := os.ReadDir(dir(store))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		c := &Cluster{}
		data, err := os.ReadFile(filepath.Join(dir(store), entry.Name()))
		if err == nil {
			err = json.Unmarshal(data, c)
		}
		if err != nil {
			return nil, fmt.Errorf("the note of the cluster %s cannot be read, so run relapse clean: %w", entry.Name(), err)
		}
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b *Cluster) int { return b.Since.Compare(a.Since) })
	return all, nil
}

// attach asks the engine which of the nodes are left, and reports whether any is.
func (c *Cluster) attach(ctx context.Context, store *cache.Cache) (bool, error) {
	find := engine.Users
	if c.Private {
		find = engine.Kept
	}
	e, err := find(ctx, store)
	if e == nil {
		return false, err
	}
	states, err := e.Containers(ctx)
	for i, node := range c.Nodes {
		c.Nodes[i].power, c.Nodes[i].engine = clusters.Power(states[node.Container]), e
	}
	c.Nodes = slices.DeleteFunc(c.Nodes, func(node Node) bool { return node.power == "" })
	return len(c.Nodes) > 0, err
}

// Node returns the one of that name or, for "", the first control plane that is up, or else the first node.
func (c *Cluster) Node(name string) (Node, error) {
	var names []string
	for _, node := range c.Nodes {
		if node.Name == name || name == "" && node.Role == clusters.ControlPlane && node.power == clusters.Running && node.Name != release.Management {
			return node, nil
		}
		names = append(names, node.Name)
	}
	if name == "" {
		return c.Nodes[0], nil
	}
	return Node{}, fmt.Errorf("%w node as %q in %s (valid: %s)", ErrNoSuch, name, c.Name, strings.Join(names, ", "))
}
