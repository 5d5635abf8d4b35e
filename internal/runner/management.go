package runner

import (
	"context"
	"fmt"
	"io"

	"github.com/relapse/relapse/internal/clusters/capd"
	"github.com/relapse/relapse/internal/release"
)

// managementFor returns the management cluster that the arms share. The first arm to boot creates it.
func (e *experiment) managementFor(cluster string) *capd.Management {
	if e.management == nil {
		layout := e.plan.Cluster
		e.management = capd.NewManagement(e.engine, capd.ManagementSpec{
			Name: "capi-" + cluster, Image: e.supplies.nodes[layout.Kubernetes].Tag, Kubernetes: layout.Kubernetes, ClusterAPI: layout.ClusterAPI,
			Managers: e.supplies.managers, Prepare: e.supplies.putManagers,
		})
	}
	return e.management
}

func (a *arm) bootManagement(ctx context.Context) error {
	if a.management == nil {
		return nil
	}
	if a.management.Up() {
		a.note("the management cluster " + a.management.Name + " is reused")
		return nil
	}
	return a.do(fmt.Sprintf("create a management cluster with Cluster API %s", a.management.ClusterAPI), func() error {
		ctx, cancel := context.WithTimeout(ctx, bootLimit)
		defer cancel()
		return a.dir.Stream("steps/00-management.log", func(log io.Writer) error { return a.management.Create(ctx, a.store(), log) })
	})
}

// dropManagement ends the management cluster, if there is one. A later arm gets a new one.
func (e *experiment) dropManagement(ctx context.Context) error {
	management := e.management
	if e.management = nil; management == nil {
		return nil
	}
	if e.keeping() {
		e.Progress.Printf("the management cluster is kept as the node %s, but CAPD can no longer reach the engine", release.Management)
		return management.Release()
	}
	ctx, cancel := windUp(ctx)
	defer cancel()
	if err := e.Progress.Do("delete the management cluster", func() error { return management.Delete(ctx) }); err != nil {
		return fmt.Errorf("a cluster is left, so run relapse clean: %w", err)
	}
	return nil
}
