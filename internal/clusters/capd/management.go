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

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/engine"
	"github.com/relapse/relapse/internal/clusters/images"
	"github.com/relapse/relapse/internal/clusters/kind"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// ManagementSpec describes a management cluster.
type ManagementSpec struct {
	Name, Image            string
	Kubernetes, ClusterAPI release.Version
	Managers               []images.Manager
	// Prepare puts the managers' images on the node.
	Prepare func(context.Context, clusters.Node) error
}

// Management is a management cluster. It runs one Cluster at a time, on its own network.
type Management struct {
	ManagementSpec
	engine *engine.Engine
	kind   *kind.Cluster
	gate   *gate
	// driver is nil until the cluster is up, and install until the managers are too.
	driver  Driver
	install *installation
	// used names the namespace of the Cluster before this one, if there was one.
	used string
}

// NewManagement starts nothing.
func NewManagement(e *engine.Engine, spec ManagementSpec) *Management {
	return &Management{ManagementSpec: spec, engine: e, gate: newGate(e), kind: kind.New(e, kind.Spec{
		Name: spec.Name, NodeName: release.Management, Image: spec.Image, Kubernetes: spec.Kubernetes,
		ControlPlanes: 1, NoLeaderElection: true, Prepare: spec.Prepare,
	})}
}

// Node is the cluster's one node.
func (m *Management) Node() clusters.Node { return m.kind.Nodes()[0] }

// Up reports whether Create has succeeded.
func (m *Management) Up() bool { return m.install != nil }

// Create boots the node and installs the managers. What it made stays until Delete, also when it fails.
func (m *Management) Create(ctx context.Context, store *cache.Cache, log io.Writer) error {
	install, err := newInstallation(m.Managers)
	if err != nil {
		return err
	}
	if err := m.kind.Create(ctx, store, log); err != nil {
		return err
	}
	pods, _ := m.kind.Network.Subnets()
	err = clusters.Run(ctx, m.Node(), log,
		// The balancer has no route to pods.
		[]string{"iptables", "-t", "nat", "-A", "POSTROUTING", "-s", pods, "!", "-d", pods, "-j", "MASQUERADE"},
		// Nothing here looks a name up.
		clusters.Kubectl("--namespace=kube-system", "scale", "deployment/coredns", "--replicas=0"))
	if err != nil {
		return err
	}
	if err := m.connect(ctx, store); err != nil {
		return err
	}
	m.gate.serve(m.Node())
	if err := m.driver.Apply(ctx, install.objects); err != nil {
		return fmt.Errorf("installing Cluster API %s: %w", m.ClusterAPI, err)
	}
	if err := m.startManagers(ctx, install, "first"); err != nil {
		return err
	}
	m.install = install
	return nil
}

func (m *Management) connect(ctx context.Context, store *cache.Cache) error {
	clients, err := access.Open(ctx, m.kind)
	if err != nil {
		return err
	}
	transport := clients.NewAPI(m.Node(), true).Transport()
	if err := clients.Close(); err != nil {
		return err
	}
	scratch, err := store.Scratch()
	if err != nil {
		return err
	}
	m.driver, err = NewDriver(transport, scratch)
	return err
}

// startManagers gives each manager a new pod, as the release has it.
func (m *Management) startManagers(ctx context.Context, install *installation, turn string) error {
	manifests, err := install.deploymentsFor(turn)
	if err != nil {
		return err
	}
	if err := m.driver.Apply(ctx, manifests); err != nil {
		return err
	}
	return wait.Until(ctx, "the managers", time.Second, func(ctx context.Context) error {
		for _, name := range release.Managers() {
			if _, err := m.readyManager(ctx, name); err != nil {
				return err
			}
		}
		return nil
	})
}

// admit makes the management cluster as good as new for the Cluster in a namespace. A manager may have been left
// stuck, or with another flag, and would go on about a cluster that is gone.
func (m *Management) admit(ctx context.Context, namespace string) error {
	earlier := m.used
	if m.used = namespace; earlier == "" {
		return nil
	}
	if err := m.driver.Delete(ctx, Ref{APIVersion: "v1", Kind: "Namespace", Name: earlier}); err != nil {
		return err
	}
	// The containers are gone already, so no finalizer has anything left to do.
	err := wait.Until(ctx, "the objects of "+earlier+" to go", time.Second, func(ctx context.Context) error {
		objects, err := m.driver.Objects(ctx, earlier)
		for _, o := range objects {
			if o.GetDeletionTimestamp() != nil {
				err = errors.Join(err, m.driver.MergePatch(ctx, Ref{o.GetAPIVersion(), o.GetKind(), earlier, o.GetName()}, `{"metadata": {"finalizers": null}}`))
			}
		}
		if err == nil && len(objects) > 0 {
			return fmt.Errorf("%d are left", len(objects))
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.startManagers(ctx, m.install, namespace)
}

// Release leaves the cluster running. CAPD can no longer reach the engine.
func (m *Management) Release() (err error) {
	m.gate.stop()
	if m.driver != nil {
		err = m.driver.Close()
	}
	return errors.Join(err, m.kind.Release())
}

// Delete removes the node and the network. Its Cluster has to go first.
func (m *Management) Delete(ctx context.Context) error {
	return errors.Join(m.Release(), m.kind.Delete(ctx))
}
