// Package operations does to a cluster what its administrator would.
package operations

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
)

// Upgrade is a rolling upgrade to a staged release.
type Upgrade struct {
	Cluster clusters.Cluster
	To      release.Version
	// Timeouts is that field of kubeadm's configuration. Empty keeps kubeadm's own.
	Timeouts string
	// UnpinEtcd is for a cluster whose configuration holds etcd at a version of its own.
	UnpinEtcd bool
	// Settle waits between two nodes until the first is back.
	Settle func(ctx context.Context, node clusters.Node) error
	// Lone does so for a cluster's only node. Nothing follows that, so it cannot fail the upgrade.
	Lone func(ctx context.Context, node clusters.Node)
	// Missed gets each spare that is stopped or paused, and so keeps its release.
	Missed func(node clusters.Node)
	Log    io.Writer
}

// Run takes the control planes and then the workers through kubeadm's documented order: kubeadm, drain, kubelet,
// uncordon. A cluster's only node is not drained, since its pods have nowhere to go.
func (u Upgrade) Run(ctx context.Context) error {
	nodes := append(clusters.With(u.Cluster, clusters.ControlPlane), clusters.With(u.Cluster, clusters.Worker)...)
	if u.UnpinEtcd {
		if err := clusters.Run(ctx, nodes[0], u.Log, unpinEtcd); err != nil {
			return err
		}
	}
	for i, node := range nodes {
		if err := u.kubeadm(ctx, node, i == 0); err != nil {
			return err
		}
		if len(nodes) == 1 {
			if err := u.kubelet(ctx, node); err != nil {
				return err
			}
			u.Lone(ctx, node)
			break
		}
		if err := Drain(ctx, u.Cluster, node, u.Log); err != nil {
			return err
		}
		if err := u.kubelet(ctx, node); err != nil {
			return err
		}
		if err := u.Settle(ctx, node); err != nil {
			return err
		}
		if err := Uncordon(ctx, u.Cluster, node, u.Log); err != nil {
			return err
		}
	}
	for _, node := range clusters.With(u.Cluster, clusters.Spare) {
		if node.Power() != clusters.Running {
			u.Missed(node)
		} else if err := UpgradeSpare(ctx, node, u.To, u.Log); err != nil {
			return err
		}
	}
	return nil
}

// UpgradeSpare installs a release on a node that is not part of the cluster, so that it joins at the cluster's version.
func UpgradeSpare(ctx context.Context, node clusters.Node, to release.Version, log io.Writer) error {
	return clusters.Run(ctx, node, log, dropStartPatches, clusters.Install(to, release.NodePrograms()...))
}

var unpinEtcd = append([]string{"bash", "-euo", "pipefail", "-c", `"$@" get configmap kubeadm-config --output=yaml | sed '/ imageTag: /d' | "$@" replace --filename=-`, "bash"},
	clusters.Kubectl("--namespace=kube-system")...)

var dropStartPatches = []string{"find", clusters.Patches, "-name", "*" + clusters.StartSuffix + "+*", "-delete"}

const upgradeConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
timeouts: %s
apply: {patches: {directory: %[2]s}}
node: {patches: {directory: %[2]s}}
`

func (u Upgrade) kubeadm(ctx context.Context, node clusters.Node, first bool) error {
	args := []string{"kubeadm", "upgrade", "node"}
	if first {
		args = []string{"kubeadm", "upgrade", "apply", u.To.String(), "--yes"}
	}
	// That check reads the kernel's configuration from /boot and its modules, which a node cannot see.
	args = append(args, "--ignore-preflight-errors=SystemVerification")
	// kubeadm refuses --patches beside --config.
	settings := "--patches=" + clusters.Patches
	if u.Timeouts != "" {
		path := clusters.Staged(u.To, "upgrade.yaml")
		if err := clusters.WriteText(ctx, node, path, fmt.Sprintf(upgradeConfig, u.Timeouts, clusters.Patches)); err != nil {
			return err
		}
		settings = "--config=" + path
	}
	return clusters.Run(ctx, node, u.Log, dropStartPatches, clusters.Install(u.To, "kubeadm"), append(args, settings))
}

func (u Upgrade) kubelet(ctx context.Context, node clusters.Node) error {
	return clusters.Run(ctx, node, u.Log, clusters.Install(u.To, "kubelet", "kubectl"), []string{"systemctl", "daemon-reload"}, []string{"systemctl", "restart", "kubelet"})
}

// EtcdImage reads etcd's image where kubeadm does. It is empty if a fault has left no manifest to read.
func EtcdImage(ctx context.Context, cluster clusters.Cluster) string {
	for _, node := range clusters.With(cluster, clusters.ControlPlane) {
		if node.Power() != clusters.Running {
			continue
		}
		if image, err := clusters.Output(ctx, node, "sed", "-n", "s/^ *image: //p", clusters.Manifests+"/etcd.yaml"); err == nil {
			return strings.TrimSpace(string(image))
		}
	}
	return ""
}
