// Package operations does to a cluster what its administrator would.
package operations

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/images"
	"github.com/relapse/relapse/internal/release"
)

func staged(version release.Version, file string) string {
	return path.Join("/kind/relapse", version.String(), file)
}

// Stage puts a release's binaries and images on a node without starting to use them.
// It is apart from the upgrade so that its failure cannot pass for the incident.
func Stage(ctx context.Context, node clusters.Node, r *images.Release) error {
	send := func(from string, receive func(io.Reader) error) error {
		file, err := os.Open(from)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return receive(file)
	}
	for _, program := range images.NodePrograms {
		err := send(r.Program(program), func(content io.Reader) error {
			return clusters.WriteFile(ctx, node, staged(r.Version, program), "0755", content)
		})
		if err != nil {
			return err
		}
	}
	return send(r.Images(), func(content io.Reader) error {
		return node.Exec(ctx, clusters.Command{Args: []string{"ctr", "--namespace=k8s.io", "images", "import", "-"}, Stdin: content})
	})
}

// KubeadmUpgrade upgrades a control plane node to a staged release: kubeadm, kubeadm upgrade apply, then the kubelet.
// A manifestTimeout of zero keeps kubeadm's own.
//
// It does not drain, because a cluster's only node has nowhere to drain to.
func KubeadmUpgrade(ctx context.Context, node clusters.Node, to release.Version, manifestTimeout time.Duration, log io.Writer) error {
	// The check that is ignored reads the kernel's configuration from /boot and its modules, which a node cannot see.
	apply := []string{"kubeadm", "upgrade", "apply", to.String(), "--yes", "--ignore-preflight-errors=SystemVerification"}
	if manifestTimeout > 0 {
		config := fmt.Sprintf("apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\ntimeouts:\n  upgradeManifests: %s\n", manifestTimeout)
		if err := clusters.WriteFile(ctx, node, staged(to, "upgrade.yaml"), "0644", strings.NewReader(config)); err != nil {
			return err
		}
		apply = append(apply, "--config="+staged(to, "upgrade.yaml"))
	}
	// Ending docker exec leaves its program running in the node, so the deadline has to hold there too.
	if deadline, ok := ctx.Deadline(); ok {
		apply = append([]string{"timeout", fmt.Sprintf("%.0fs", max(time.Until(deadline).Seconds(), 0)+1)}, apply...)
	}
	for _, args := range [][]string{
		{"install", staged(to, "kubeadm"), "/usr/bin"},
		apply,
		{"install", staged(to, "kubelet"), staged(to, "kubectl"), "/usr/bin"},
		{"systemctl", "daemon-reload"},
		{"systemctl", "restart", "kubelet"},
	} {
		if err := node.Exec(ctx, clusters.Command{Args: args, Stdout: log, Stderr: log}); err != nil {
			return err
		}
	}
	return nil
}
