package kind

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/kubeadm"
)

// putOwn gives a node the user's files, and lays their configuration over the one that kind has written.
func (c *Cluster) putOwn(ctx context.Context, node *node) error {
	if config := c.Own.Kubeadm; config != nil && config.CertificatesDir() != "" && path.Clean(config.CertificatesDir()) != pki {
		// relapse reads the certificates through this link.
		if err := clusters.Run(ctx, node, nil, []string{"sh", "-ec", `mkdir -p -- "$1"; ln -sT -- "$1" "$2"`, "sh", config.CertificatesDir(), pki}); err != nil {
			return err
		}
	}
	reload := false
	for _, file := range c.Own.Files {
		if len(file.Nodes) > 0 && !slices.Contains(file.Nodes, node.Name()) {
			continue
		}
		// A file such as /etc/hosts is a mount, and cannot be replaced.
		const script = `mkdir -p "$(dirname "$1")"; cat >"$1"; chmod "$2" "$1"`
		write := clusters.Command{Args: []string{"sh", "-ec", script, "sh", file.Path, fmt.Sprintf("%o", file.Mode)}, Stdin: strings.NewReader(file.Content)}
		if err := node.Exec(ctx, write); err != nil {
			return fmt.Errorf("writing %s on %s: %w", file.Path, node.Name(), err)
		}
		reload = reload || strings.HasPrefix(file.Path, "/etc/containerd/") || strings.HasPrefix(file.Path, "/etc/systemd/")
	}
	if reload {
		if err := clusters.Run(ctx, node, nil, []string{"systemctl", "daemon-reload"}, []string{"systemctl", "restart", "containerd"}); err != nil {
			return err
		}
	}
	if c.Own.Kubeadm == nil && !c.Own.ExternalEtcd {
		return nil
	}
	kinds, err := clusters.Output(ctx, node, "cat", kubeadmConfig)
	if err != nil {
		return err
	}
	merged, err := c.overlay(string(kinds))
	if err != nil {
		return err
	}
	return clusters.WriteText(ctx, node, kubeadmConfig, merged)
}

func (c *Cluster) overlay(kinds string) (string, error) {
	base, err := kubeadm.Parse(kinds)
	var etcd *kubeadm.Config
	if err == nil && c.Own.ExternalEtcd {
		etcd, err = kubeadm.Parse(c.externalEtcdConfig())
	}
	if err != nil {
		return "", err
	}
	return kubeadm.Merge(base, c.Own.Kubeadm, etcd).YAML()
}

func (c *Cluster) subnets() (pods, services string) {
	pods, services = c.Network.Subnets()
	return cmp.Or(c.Own.PodSubnet, pods), services
}

// applyCNI comes once Services work, as for relapse's own network.
func (c *Cluster) applyCNI(ctx context.Context, log io.Writer) error {
	if c.Own.CNI == "" {
		return nil
	}
	pods, _ := c.subnets()
	return clusters.ApplyAll(ctx, c.nodes[0], strings.ReplaceAll(c.Own.CNI, clusters.PodSubnetName, pods), log)
}
