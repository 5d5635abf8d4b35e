package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/cache"
)

// restore starts the cluster from a snapshot. If none is free it first creates a cluster and takes one. That cluster is
// never handed on, so that all which are have the same past.
func (c *Cluster) restore(ctx context.Context, hooks clusters.Hooks, log io.Writer) error {
	snapshots, err := c.snapshots(hooks.Arrangement...)
	if err != nil {
		return err
	}
	usable, err := snapshots.Usable(time.Now(), hooks.Tell)
	if err != nil {
		return err
	}
	own := c.Name
	for _, found := range usable {
		if err := c.host.Engine.ClaimNetwork(ctx, found.Cluster, found.Subnet); err != nil {
			_, _ = fmt.Fprintf(log, "the snapshot of %s is not free: %v\n", found.Cluster, err) // Whoever reads the log finds out.
			continue
		}
		err := c.restoreFrom(ctx, found, hooks.Tell)
		if err == nil || ctx.Err() != nil {
			return err
		}
		hooks.Tell("a snapshot is thrown away, as no cluster came up from it: " + err.Error())
		if err := errors.Join(c.discardSnapshot(), c.Delete(ctx)); err != nil {
			return err
		}
		c.call(own)
		break
	}

	hooks.Tell("no snapshot of this cluster is free, so one is made")
	taken, err := c.take(ctx, snapshots, hooks, log)
	if err != nil {
		return err
	}
	if err := c.restoreFrom(ctx, taken, hooks.Tell); err != nil {
		return fmt.Errorf("a new snapshot could not be restored, and --fresh does without: %w", err)
	}
	return nil
}

// discardSnapshot throws away the snapshot of a cluster that was restored, and has turned out unfit.
func (c *Cluster) discardSnapshot() error {
	if c.origin == nil {
		return nil
	}
	origin := c.origin
	c.origin = nil
	return origin.Discard()
}

func (c *Cluster) snapshots(arrangement ...string) (snapshot.Store, error) {
	spec, specErr := json.Marshal(c.Spec)
	// Another build of relapse may make another cluster of the same Spec.
	self, selfErr := program.Digest()
	snapshots := snapshot.Store{Cache: c.host.Cache, Shape: cache.Key(append([]string{string(spec), self}, arrangement...)...)}
	for _, node := range c.nodes {
		snapshots.Nodes = append(snapshots.Nodes, node.Name())
	}
	return snapshots, errors.Join(specErr, selfErr)
}

// take leaves the network and no machine, so that nobody else can claim the new snapshot first.
func (c *Cluster) take(ctx context.Context, snapshots snapshot.Store, hooks clusters.Hooks, log io.Writer) (taken snapshot.Snapshot, err error) {
	if err := c.create(ctx, hooks, log); err != nil {
		return taken, err
	}
	if err := c.quiesce(ctx); err != nil {
		return taken, fmt.Errorf("stopping the cluster for a snapshot: %w", err)
	}
	taken, err = snapshots.Take(ctx, snapshot.Snapshot{Cluster: c.Name, Subnet: c.Network.Subnet(), Taken: time.Now().UTC()},
		func(node string, archive io.Writer) error { return pack(ctx, c.find(node), archive) })
	if err != nil {
		return taken, err
	}
	hooks.Tell("the snapshot is saved")
	return taken, errors.Join(c.Release(), c.host.Engine.RemoveMachines(ctx, c.Name))
}

// stopContainers lifts the 2 seconds that crictl gives a call, which a busy host overruns.
func stopContainers(pattern string) []string {
	return []string{"bash", "-eo", "pipefail", "-c", `crictl --timeout=2m ps --quiet --name="$0" | xargs --no-run-if-empty crictl --timeout=2m stop --timeout=0`, pattern}
}

// quiesce stops a cluster for good. A restored controller would wait out the lease of its earlier self, and the Events
// of an earlier life would pass for evidence, so both go first.
func (c *Cluster) quiesce(ctx context.Context) error {
	err := each(ctx, c.joining(), func(ctx context.Context, node *node) error {
		return clusters.Run(ctx, node, nil, []string{"systemctl", "stop", "kubelet"}, stopContainers("kube-controller-manager|kube-scheduler"))
	})
	if err != nil {
		return err
	}
	err = clusters.Run(ctx, c.nodes[0], nil,
		clusters.Kubectl("--namespace=kube-system", "delete", "--ignore-not-found", "--wait=false", "lease", "kube-controller-manager", "kube-scheduler"),
		clusters.Kubectl("delete", "--raw="+clusters.ControllersMark),
		clusters.Kubectl("delete", "--raw=/api/v1/namespaces/kube-system/events"), clusters.Kubectl("delete", "--raw=/api/v1/namespaces/default/events"))
	if err != nil {
		return err
	}
	return each(ctx, c.nodes[:c.ControlPlanes], func(ctx context.Context, node *node) error {
		stop := stopContainers("kube-apiserver|etcd")
		// With a raft snapshot a member that joins would get that, and not the log.
		if c.balancer != nil {
			return clusters.Run(ctx, node, nil, stop)
		}
		return clusters.Run(ctx, node, nil, []string{"sh", "-c", copyEtcd}, stop, []string{"bash", "-c", raftSnapshot})
	})
}

// A lone etcd skips most of its election timeout only if a raft snapshot tells it that it is alone. So it is run once
// more, until it has written one. A patched etcd may not run outside its pod, and then just starts a second later.
const (
	copyEtcd = `pid=$(pgrep -x etcd) && cp /proc/$pid/cmdline /run/etcd.args && install /proc/$pid/exe /usr/local/bin/etcd || true`

	raftSnapshot = `mapfile -d '' args </run/etcd.args
timeout 20 etcd "${args[@]:1}" --snapshot-count=1 >/run/etcd.log 2>&1 &
while kill -0 $! && ! grep -q 'saved snapshot' /run/etcd.log; do sleep 0.05; done
kill $!; wait`
)

// pack writes all that kind and kubeadm have left on a node. Containers and logs are not part of that. A spare lacks
// most of the paths.
func pack(ctx context.Context, node *node, archive io.Writer) error {
	const script = `tar -C / -c --sparse --ignore-failed-read --warning=no-failed-read --warning=no-file-ignored \
	--exclude=var/lib/kubelet/pods --exclude='var/lib/etcd/member/wal/*.tmp' \
	etc/kubernetes etc/cni/net.d var/lib/etcd var/lib/kubelet kind/kubeadm.conf $(cd /; ls etc/systemd/system/kubelet.service.d/zz-* 2>/dev/null)`
	return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", script}, Stdout: archive})
}
