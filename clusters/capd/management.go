// Package capd makes clusters with Cluster API's own managers and its Docker provider. It knows nothing of scenarios.
//
// The managers run in a kind cluster of one node. CAPD reaches the engine only through a gate in this process, which
// hardens each container that it asks for, and tells the Cluster of it.
package capd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// ManagementSpec describes a management cluster.
type ManagementSpec struct {
	Name, Image            string
	Kubernetes, ClusterAPI release.Version
	Managers               []images.Manager
	Volumes                nodes.Volumes
	// Prepare puts the managers' images on the node.
	Prepare func(context.Context, clusters.Node) error
}

// Management is a management cluster. It runs one Cluster, on its own network.
type Management struct {
	ManagementSpec
	engine *engine.Engine
	kind   *kind.Cluster
	gate   *gate
	// driver is nil until the cluster is up.
	driver Driver
}

// NewManagement starts nothing.
func NewManagement(e *engine.Engine, spec ManagementSpec) *Management {
	var content []string
	for _, manager := range spec.Managers {
		content = append(content, cache.Key(string(manager.Manifests)))
	}
	return &Management{ManagementSpec: spec, engine: e, gate: newGate(e), kind: kind.New(e, kind.Spec{
		Name: spec.Name, NodeName: release.Management, Image: spec.Image, Kubernetes: spec.Kubernetes,
		ControlPlanes: 1, NoLeaderElection: true, Volumes: spec.Volumes, Prepare: spec.Prepare, Content: content,
	})}
}

// Node is the cluster's one node.
func (m *Management) Node() clusters.Node { return m.kind.Nodes()[0] }

// Create boots the node and installs the managers. What it made stays until Delete, also when it fails.
func (m *Management) Create(ctx context.Context, store *cache.Cache, log io.Writer) error {
	install, err := newInstallation(m.Managers)
	if err != nil {
		return err
	}
	if err := m.kind.Create(ctx, store, log); err != nil {
		return err
	}
	if err := m.define(ctx, install, log); err != nil {
		return err
	}
	return m.startManagers(ctx, install, log)
}

// Restore does the same from a snapshot, as a kind cluster's does. That has all but the managers, which so never
// have a past.
func (m *Management) Restore(ctx context.Context, store *cache.Cache, log io.Writer, tell func(string)) (time.Time, error) {
	install, err := newInstallation(m.Managers)
	if err != nil {
		return time.Time{}, err
	}
	taken, err := m.kind.Restore(ctx, kind.Restoring{
		Cache: store, Log: log, Tell: tell, Finish: func(ctx context.Context) error { return m.define(ctx, install, log) },
	})
	if err != nil {
		return taken, err
	}
	return taken, m.startManagers(ctx, install, log)
}

// define gives the cluster all of an installation but the managers themselves.
func (m *Management) define(ctx context.Context, install *installation, log io.Writer) error {
	// Nothing here looks a name up.
	if err := clusters.Run(ctx, m.Node(), log, clusters.Kubectl("--namespace=kube-system", "scale", "deployment/coredns", "--replicas=0")); err != nil {
		return err
	}
	driver, err := m.connect(ctx)
	if err != nil {
		return err
	}
	if err := driver.Apply(ctx, install.objects); err != nil {
		return fmt.Errorf("installing Cluster API %s: %w", m.ClusterAPI, err)
	}
	return nil
}

func (m *Management) connect(ctx context.Context) (Driver, error) {
	clients, err := access.Open(ctx, m.kind)
	if err != nil {
		return nil, err
	}
	transport := clients.NewAPI(m.Node(), true).Transport()
	if err := clients.Close(); err != nil {
		return nil, err
	}
	return NewDriver(transport)
}

func (m *Management) startManagers(ctx context.Context, install *installation, log io.Writer) (err error) {
	// The balancer has no route to pods.
	pods, _ := m.kind.Network.Subnets()
	if err := clusters.Run(ctx, m.Node(), log, []string{"iptables", "--wait", "-t", "nat", "-A", "POSTROUTING", "-s", pods, "!", "-d", pods, "-j", "MASQUERADE"}); err != nil {
		return err
	}
	driver, err := m.connect(ctx)
	if err != nil {
		return err
	}
	m.driver = driver
	m.gate.serve(m.Node())
	if err := m.driver.Apply(ctx, install.deployments); err != nil {
		return err
	}
	return wait.Until(ctx, "the managers", 500*time.Millisecond, func(ctx context.Context) error {
		for _, name := range release.Managers() {
			if _, err := m.readyManager(ctx, name); err != nil {
				return err
			}
		}
		return nil
	})
}

// Release leaves the cluster running. CAPD can no longer reach the engine.
func (m *Management) Release() error {
	m.gate.stop()
	return m.kind.Release()
}

// Delete removes the node and the network. Its Cluster has to go first.
func (m *Management) Delete(ctx context.Context) error {
	return errors.Join(m.Release(), m.kind.Delete(ctx))
}
