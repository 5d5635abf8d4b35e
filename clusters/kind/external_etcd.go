package kind

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/access"
)

// An external etcd has a member on each control plane, as a service that neither kubeadm nor the kubelet knows of.
// Its certificates, ports and data are where a stacked one has them, so it is observed in the same way.
const (
	etcdUnit = `[Service]
Type=notify
Restart=always
TimeoutStartSec=infinity
ExecStart=/usr/local/bin/etcd --name=%[1]s --data-dir=/var/lib/etcd --initial-cluster=%[3]s \
	--listen-client-urls=https://127.0.0.1:2379,https://%[2]s:2379 --advertise-client-urls=https://%[2]s:2379 \
	--listen-peer-urls=https://%[2]s:2380 --initial-advertise-peer-urls=https://%[2]s:2380 --listen-metrics-urls=http://127.0.0.1:2381 \
	--client-cert-auth --trusted-ca-file=%[4]s/ca.crt --cert-file=%[4]s/server.crt --key-file=%[4]s/server.key \
	--peer-client-cert-auth --peer-trusted-ca-file=%[4]s/ca.crt --peer-cert-file=%[4]s/peer.crt --peer-key-file=%[4]s/peer.key

[Install]
WantedBy=multi-user.target
`
	etcdPKI = pki + "/etcd"

	// Without its configuration, kubeadm makes the certificates of a stacked etcd for the node's name and address.
	// Without a version it would first wait for the internet to name one.
	installEtcd = `for cert in etcd-server etcd-peer etcd-healthcheck-client apiserver-etcd-client; do kubeadm init phase certs $cert --kubernetes-version="$2"; done
image=${1:-$(kubeadm config images list --kubernetes-version="$2" | grep /etcd:)}
root=$(mktemp --directory)
ctr --namespace=k8s.io images mount "$image" "$root"
install "$root/usr/local/bin/etcd" /usr/local/bin
ctr --namespace=k8s.io images unmount --rm "$root"
systemctl enable --now etcd`
)

func (c *Cluster) externalEtcdConfig() string {
	var endpoints []string
	for _, node := range c.nodes[:c.ControlPlanes] {
		endpoints = append(endpoints, fmt.Sprintf(`"https://%s:2379"`, node.Addresses()[0]))
	}
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
etcd:
  external:
    endpoints: [%s]
    caFile: %s/ca.crt
    certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt
    keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key
`, strings.Join(endpoints, ", "), etcdPKI)
}

// startExternalEtcd returns once each member has joined a quorum.
func (c *Cluster) startExternalEtcd(ctx context.Context, log io.Writer) error {
	members := c.nodes[:c.ControlPlanes]
	if err := clusters.Run(ctx, members[0], log, []string{"kubeadm", "init", "phase", "certs", "etcd-ca", "--kubernetes-version=" + c.Kubernetes.String()}); err != nil {
		return err
	}
	var peers []string
	for i, node := range members {
		peers = append(peers, node.Hostname()+"="+access.PeerURL(node))
		if i == 0 {
			continue
		}
		if err := copyKeys(ctx, members[0], node, "etcd/ca.crt", "etcd/ca.key"); err != nil {
			return err
		}
	}
	return together.Each(ctx, members, func(ctx context.Context, node *node) error {
		unit := fmt.Sprintf(etcdUnit, node.Hostname(), node.Addresses()[0], strings.Join(peers, ","), etcdPKI)
		if err := clusters.WriteText(ctx, node, "/etc/systemd/system/etcd.service", unit); err != nil {
			return err
		}
		return clusters.Run(ctx, node, nil, []string{"bash", "-euo", "pipefail", "-c", installEtcd, "bash", c.Images["etcd"], c.Kubernetes.String()})
	})
}
