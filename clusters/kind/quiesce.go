package kind

import (
	"context"
	"io"

	"github.com/relapse/relapse/clusters"
)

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
	return each(ctx, c.joining(), func(ctx context.Context, node *node) error {
		return clusters.Run(ctx, node, nil, stopContainers("kube-apiserver|etcd"))
	})
}

// pack writes all that kind and kubeadm have left on a node. Containers and logs are not part of that. A spare lacks
// most of the paths.
func pack(ctx context.Context, node *node, archive io.Writer) error {
	const script = `tar -C / -c --sparse --ignore-failed-read --warning=no-failed-read --warning=no-file-ignored \
	--exclude=var/lib/kubelet/pods --exclude='var/lib/etcd/member/wal/*.tmp' \
	etc/kubernetes etc/cni/net.d var/lib/etcd var/lib/kubelet kind/kubeadm.conf`
	return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", script}, Stdout: archive})
}
