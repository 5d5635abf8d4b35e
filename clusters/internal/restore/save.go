package restore

import (
	"context"
	"io"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/together"
)

// stopContainers lifts the 2 seconds that crictl gives a call, which a busy host overruns.
func stopContainers(pattern string) []string {
	return []string{"bash", "-eo", "pipefail", "-c", `crictl --timeout=2m ps --quiet --name="$0" | xargs --no-run-if-empty crictl --timeout=2m stop --timeout=0`, pattern}
}

// Quiesce stops a cluster for good. A restored controller would wait out the lease of its earlier self, and the Events
// of an earlier life would pass for evidence, so both go first.
func Quiesce(ctx context.Context, c clusters.Cluster) error {
	err := together.Each(ctx, joined(c), func(ctx context.Context, node clusters.Node) error {
		return clusters.Run(ctx, node, nil, []string{"systemctl", "stop", "kubelet"}, stopContainers("kube-controller-manager|kube-scheduler"))
	})
	if err != nil {
		return err
	}
	err = clusters.Run(ctx, clusters.Admin(c), nil,
		clusters.Kubectl("--namespace=kube-system", "delete", "--ignore-not-found", "--wait=false", "lease", "kube-controller-manager", "kube-scheduler"),
		clusters.Kubectl("delete", "--raw="+clusters.ControllersMark),
		clusters.Kubectl("delete", "--raw=/api/v1/namespaces/kube-system/events"), clusters.Kubectl("delete", "--raw=/api/v1/namespaces/default/events"))
	if err != nil {
		return err
	}
	return together.Each(ctx, clusters.With(c, clusters.ControlPlane), func(ctx context.Context, node clusters.Node) error {
		stop := stopContainers("kube-apiserver|etcd")
		// With a raft snapshot a member that joins would get that, and not the log.
		if c.Balancer() != nil {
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

// Pack writes all that kind and kubeadm have left on a node. Containers and logs are not part of that. A spare lacks
// most of the paths.
func Pack(ctx context.Context, node clusters.Node, archive io.Writer) error {
	const script = `tar -C / -c --sparse --ignore-failed-read --warning=no-failed-read --warning=no-file-ignored \
	--exclude=var/lib/kubelet/pods --exclude='var/lib/etcd/member/wal/*.tmp' \
	etc/kubernetes etc/cni/net.d var/lib/etcd var/lib/kubelet kind/kubeadm.conf $(cd /; ls etc/systemd/system/kubelet.service.d/zz-* 2>/dev/null)`
	return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", script}, Stdout: archive})
}
