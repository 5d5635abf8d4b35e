// Package access holds the clients that reach a cluster's apiservers, etcd members and runtimes through its
// machines' agents. Their keys stay in memory.
package access

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent/hold"
	"github.com/relapse/relapse/internal/release"
)

// Cluster is a cluster with its clients. None of them connects before it is used.
type Cluster struct {
	clusters.Cluster
	// Managed is nil unless Cluster API runs the cluster.
	Managed clusters.Managed
	// Kube reads from whichever apiserver answers. The balancer would not do, as it keeps a connection on one that hangs.
	// A write that can safely be sent twice may go this way too, but no watch.
	Kube kubernetes.Interface
	// OwnKubelet is set if the kubelet is a user's build.
	OwnKubelet bool
	// DNSDomain is empty if it is kubeadm's default.
	DNSDomain string

	// EtcdTLS has etcd's client certificate.
	EtcdTLS, apiTLS *tls.Config
	authorities     hold.Authorities
	apis            map[string]*API
	etcds, runtimes map[string]*grpc.ClientConn
	// captured has the variables of scripts, which may run beside each other.
	captured sync.Map
}

// Open reads the administrator's and etcd's client certificates from a control plane.
func Open(ctx context.Context, cluster clusters.Cluster) (*Cluster, error) {
	c := &Cluster{Cluster: cluster, apis: map[string]*API{}, etcds: map[string]*grpc.ClientConn{}, runtimes: map[string]*grpc.ClientConn{}}
	c.Managed, _ = cluster.(clusters.Managed)
	c.Kube = clientOn(&failover{Cluster: c})
	if err := c.readKeys(ctx, clusters.Admin(cluster)); err != nil {
		return nil, fmt.Errorf("reading the cluster's client certificates: %w", err)
	}
	for _, node := range clusters.All(cluster) {
		c.apis[node.Name()] = c.NewAPI(node, true)
		// The node's own address, since the loopback is what some faults break.
		etcd, etcdErr := dialGRPC(node, "tcp", net.JoinHostPort(node.Addresses()[0].String(), "2379"), credentials.NewTLS(c.EtcdTLS))
		runtime, runtimeErr := dialGRPC(node, "unix", "/run/containerd/containerd.sock", insecure.NewCredentials())
		if err := errors.Join(etcdErr, runtimeErr); err != nil {
			return nil, err
		}
		c.etcds[node.Name()], c.runtimes[node.Name()] = etcd, runtime
	}
	return c, nil
}

// Close ends every connection.
func (c *Cluster) Close() (err error) {
	for name, api := range c.apis {
		api.Close()
		err = errors.Join(err, c.etcds[name].Close(), c.runtimes[name].Close())
	}
	return err
}

// Node returns the node that scenarios call name.
func (c *Cluster) Node(name string) clusters.Node {
	if c.Managed != nil && name == release.Management {
		return c.Managed.Management()
	}
	return clusters.Find(c, name)
}

func (c *Cluster) readKeys(ctx context.Context, node clusters.Node) error {
	top, topErr := node.Agent().Files(ctx, "/etc/kubernetes")
	pki, pkiErr := node.Agent().Files(ctx, "/etc/kubernetes/pki")
	etcd, etcdErr := node.Agent().Files(ctx, "/etc/kubernetes/pki/etcd")
	admin, err := clientcmd.RESTConfigFromKubeConfig(top["admin.conf"])
	if err := errors.Join(topErr, pkiErr, etcdErr, err); err != nil {
		return err
	}
	c.authorities.API, c.authorities.Etcd = hold.Authority{Certificate: pki["ca.crt"], Key: pki["ca.key"]}, hold.Authority{Certificate: etcd["ca.crt"], Key: etcd["ca.key"]}
	c.apiTLS, pkiErr = clientTLS("kubernetes", pki["ca.crt"], admin.CertData, admin.KeyData)
	c.EtcdTLS, etcdErr = clientTLS("localhost", etcd["ca.crt"], etcd["healthcheck-client.crt"], etcd["healthcheck-client.key"])
	return errors.Join(pkiErr, etcdErr)
}

func clientTLS(server string, authority, certificate, key []byte) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(certificate, key)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return &tls.Config{ServerName: server, RootCAs: roots, Certificates: []tls.Certificate{pair}}, err
}

func dialGRPC(node clusters.Node, network, address string, security credentials.TransportCredentials) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return node.Agent().Dial(ctx, network, address) }),
		// The usual back-off would show a server as down for minutes after it is back.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 500 * time.Millisecond, Multiplier: 1, MaxDelay: 500 * time.Millisecond}, MinConnectTimeout: 5 * time.Second,
		}))
}

// Fetch gets a URL from one address of a node.
func Fetch(ctx context.Context, node clusters.Node, keys *tls.Config, address, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return node.Agent().Dial(ctx, network, address)
		},
		// Compressing would cost the server more than the bytes do.
		TLSClientConfig: keys.Clone(), DisableKeepAlives: true, DisableCompression: true,
	}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d: %.200s", response.StatusCode, body)
	}
	return body, errors.Join(err, response.Body.Close())
}
