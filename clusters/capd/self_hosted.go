package capd

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
)

// move makes the cluster its own management cluster, and removes the one that has made it.
//
// It runs the release's own clusterctl, whose library moves only the API version that it was built with. On the
// management node that reaches both clusters, and no key comes to the host's disk.
func (c *Cluster) move(ctx context.Context, log io.Writer) error {
	from, to := c.management.Nodes()[0], clusters.Admin(c)
	if err := c.install(ctx, to); err != nil {
		return err
	}
	if err := c.startOwnManagers(ctx); err != nil {
		return err
	}
	const program = "/usr/local/bin/clusterctl"
	kubeconfig, err := clusters.Output(ctx, to, "cat", "/etc/kubernetes/admin.conf")
	if err := errors.Join(err, clusters.Upload(ctx, from, c.software.Clusterctl, program)); err != nil {
		return err
	}
	const script = `cat >/run/target.conf
CLUSTERCTL_DISABLE_VERSIONCHECK=true HOME=/root "$0" move --namespace="$1" --kubeconfig=/etc/kubernetes/admin.conf --to-kubeconfig=/run/target.conf`
	err = from.Exec(ctx, clusters.Command{Args: []string{"sh", "-ec", script, program, c.Name}, Stdin: bytes.NewReader(kubeconfig), Stdout: log, Stderr: log})
	if err != nil {
		return err
	}
	c.closeManagementGate()
	if err := errors.Join(c.management.Release(), c.host.Engine.RemoveMachines(ctx, c.management.Name)); err != nil {
		return err
	}
	return c.awaitMachines(ctx)
}

// startOwnManagers starts those of a cluster that manages itself. Any of its apiservers may be the one that is in trouble.
func (c *Cluster) startOwnManagers(ctx context.Context) (err error) {
	if c.own, err = access.Open(ctx, c); err != nil {
		return err
	}
	if c.api, err = openAPI(c.own.Config()); err != nil {
		return err
	}
	return c.startManagers(ctx, settings{asShipped: true})
}
