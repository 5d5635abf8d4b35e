package hold

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"sync/atomic"
	"time"
)

// The ports of the servers whose requests are moments.
const (
	apiPort  = 6443
	etcdPort = 2379
)

// signer makes the certificates with which the proxy is the server to kubeadm, and kubeadm to the server.
type signer struct {
	authority tls.Certificate
	roots     *x509.CertPool
}

func newSigner(authority Authority) (*signer, error) {
	pair, err := tls.X509KeyPair(authority.Certificate, authority.Key)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &signer{pair, roots}, nil
}

func (s *signer) sign(template x509.Certificate) (*tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &template, s.authority.Leaf, public, s.authority.PrivateKey)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}, err
}

// link is one connection of kubeadm's, which the proxy takes in place of its server.
type link struct {
	*holder
	*signer
	to netip.AddrPort
	// dialled is closed once the server has been reached, or err says why not. first is that connection, until it is used.
	dialled chan struct{}
	err     error
	first   atomic.Pointer[net.Conn]
	// client is kubeadm's side. It is set before any request.
	client    net.Conn
	transport *http.Transport
}

// refusalWait is how long kubeadm's connect is held, so that it can fail as it would without the proxy.
const refusalWait = time.Second

// intercept returns the address to which kubeadm should connect in place of a server's, or the error of that server.
func (h *holder) intercept(to netip.AddrPort, s *signer) (netip.AddrPort, error) {
	l := &link{holder: h, signer: s, to: to, dialled: make(chan struct{})}
	l.transport = &http.Transport{DialContext: l.dial, ForceAttemptHTTP2: true, DisableCompression: true}
	go func() {
		defer close(l.dialled)
		var conn net.Conn
		if conn, l.err = net.Dial("tcp", to.String()); l.err == nil {
			l.first.Store(&conn)
		}
	}()
	select {
	case <-l.dialled:
		if l.err != nil {
			return to, l.err
		}
	case <-time.After(refusalWait):
	}
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if to.Addr().Is6() {
		loopback = netip.IPv6Loopback()
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0)))
	if err != nil {
		return to, err
	}
	go l.serve(listener)
	return listener.Addr().(*net.TCPAddr).AddrPort(), nil
}

func (l *link) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	if conn := l.first.Swap(nil); conn != nil {
		return *conn, nil
	}
	return new(net.Dialer).DialContext(ctx, network, l.to.String())
}

func (l *link) serve(listener net.Listener) {
	// What the proxy printed would pass for kubeadm's output.
	silent := log.New(io.Discard, "", 0)
	server := &http.Server{
		Handler: &httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "https", l.to.String() },
			Transport: held{l.holder, l.transport}, ErrorLog: silent,
			ErrorHandler: func(_ http.ResponseWriter, r *http.Request, _ error) {
				// A request that kubeadm has given up leaves the others on its connection be.
				if r.Context().Err() == nil {
					_ = l.client.Close()
				}
			},
		},
		TLSConfig: &tls.Config{GetCertificate: l.asServer, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: l.roots, VerifyConnection: l.asClient},
		ErrorLog:  silent,
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				l.client = conn
				_ = listener.Close()
			case http.StateClosed:
				l.transport.CloseIdleConnections()
				if unused := l.first.Swap(nil); unused != nil {
					_ = (*unused).Close()
				}
			}
		},
	}
	_ = server.ServeTLS(listener, "", "") // It ends with its first connection, which goes on.
}

// asServer answers only once the server has, so that one which is cut off does not seem to be there.
func (l *link) asServer(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if <-l.dialled; l.err != nil {
		return nil, l.err
	}
	return l.sign(x509.Certificate{
		DNSNames: []string{cmp.Or(hello.ServerName, "localhost")}, IPAddresses: []net.IP{l.to.Addr().AsSlice()},
		NotBefore: l.authority.Leaf.NotBefore, NotAfter: l.authority.Leaf.NotAfter, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// asClient gives the way to the server the identity that kubeadm has shown, and has it check the name that kubeadm asked for.
func (l *link) asClient(state tls.ConnectionState) error {
	l.transport.TLSClientConfig = &tls.Config{RootCAs: l.roots, ServerName: state.ServerName}
	if len(state.PeerCertificates) == 0 {
		return nil
	}
	copied, err := l.sign(*state.PeerCertificates[0])
	if err == nil {
		l.transport.TLSClientConfig.Certificates = []tls.Certificate{*copied}
	}
	return err
}
