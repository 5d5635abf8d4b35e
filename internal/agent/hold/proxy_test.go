package hold

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var farOff = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func newAuthority(t *testing.T) Authority {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, NotAfter: farOff, KeyUsage: x509.KeyUsageCertSign}
	return Authority{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}),
	}
}

// proxied is a server that refuses so many requests first, and a client that reaches it through the proxy.
type proxied struct {
	client *http.Client
	// end returns the moments, and what the server was asked by whom.
	end func() (moments, served []string)
}

func newProxied(t *testing.T, refusals int, first Order) proxied {
	s := must(newSigner(newAuthority(t)))
	var mu sync.Mutex
	var served, moments []string
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if served = append(served, r.Method+" by "+r.TLS.PeerCertificates[0].Subject.CommonName); len(served) <= refusals {
			w.WriteHeader(http.StatusConflict)
		}
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: s.roots,
		Certificates: []tls.Certificate{*must(s.sign(x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: farOff}))}}
	server.StartTLS()
	t.Cleanup(server.Close)

	ours, theirs := net.Pipe()
	h := &holder{from: json.NewDecoder(theirs), to: json.NewEncoder(theirs), pods: watchPods(fstest.MapFS{})}
	var following sync.WaitGroup
	following.Go(func() {
		_ = Follow(ours, Authorities{}, func(m *Moment) {
			if moments = append(moments, m.Name); len(moments) == 1 {
				if _, err := m.Give(first); err != nil {
					moments[0] += ": " + err.Error()
				}
			}
		})
	})
	if err := h.from.Decode(new(Authorities)); err != nil {
		t.Fatal(err)
	}
	return proxied{&http.Client{Transport: &http.Transport{
		ForceAttemptHTTP2: true,
		TLSClientConfig:   &tls.Config{RootCAs: s.roots, Certificates: []tls.Certificate{*must(s.sign(x509.Certificate{Subject: pkix.Name{CommonName: "admin"}, NotAfter: farOff}))}},
		Dial: func(network, _ string) (net.Conn, error) {
			return net.Dial(network, must(h.intercept(netip.MustParseAddrPort(server.Listener.Addr().String()), s)).String())
		},
	}}, func() ([]string, []string) {
		_ = theirs.Close()
		following.Wait()
		return moments, served
	}}
}

func (p proxied) ask(method, path string) string {
	body := strings.NewReader(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`)
	response, err := p.client.Do(must(http.NewRequest(method, "https://127.0.0.1/api/v1/namespaces/default/"+path, body)))
	if err != nil {
		return "cut"
	}
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	return fmt.Sprint(response.StatusCode)
}

func TestRequests(t *testing.T) {
	const create, by = "create configmaps/a", "POST by admin"
	for name, test := range map[string]struct {
		refusals                 int
		order                    Order
		answers, moments, served []string
	}{
		"each is a moment":                  {0, Proceed, []string{"200", "200"}, []string{create, create}, []string{by, by}},
		"a refused one is sent again":       {1, Proceed, []string{"409", "200"}, []string{create}, []string{by, by}},
		"one that fails never arrives":      {0, FailRequest, []string{"cut", "200"}, []string{create, create}, []string{by}},
		"a lost reply has had its effect":   {0, LoseReply, []string{"cut", "200"}, []string{create, create}, []string{by, by}},
		"only the reply of success is lost": {1, LoseReply, []string{"409", "cut"}, []string{create}, []string{by, by}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProxied(t, test.refusals, test.order)
			answers := []string{p.ask("POST", "configmaps"), p.ask("POST", "configmaps")}
			if moments, served := p.end(); !slices.Equal(answers, test.answers) || !slices.Equal(moments, test.moments) || !slices.Equal(served, test.served) {
				t.Errorf("the client got %q, the moments were %q, and the server saw %q", answers, moments, served)
			}
		})
	}
}

func TestAReplyThatWasNotLostIsNoFault(t *testing.T) {
	p := newProxied(t, 1, LoseReply)
	answers := []string{p.ask("POST", "configmaps"), p.ask("GET", "configmaps/a"), p.ask("PUT", "configmaps/a")}
	moments, _ := p.end()
	if !slices.Equal(answers, []string{"409", "200", "200"}) || len(moments) != 2 || !strings.Contains(moments[0], "did not send it again") || moments[1] != "update configmaps/a" {
		t.Errorf("the client got %q, and the moments were %q", answers, moments)
	}
}

func TestAServerThatIsDownRefusesAsItWouldWithoutTheProxy(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = listener.Close()
	if _, err := new(holder).intercept(netip.MustParseAddrPort(listener.Addr().String()), nil); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyANewPodIsAStart(t *testing.T) {
	logs := fstest.MapFS{"kube-system_etcd-n_old/etcd/0.log": {}}
	w := watchPods(logs)
	for _, step := range [][2]string{
		{"kube-system_etcd-n_old/etcd/1.log", ""}, {"kube-system_coredns-1_a/coredns/0.log", ""},
		{"kube-system_etcd-n_new/etcd/0.log", "etcd"}, {"kube-system_etcd-n_old/etcd/2.log", "etcd"},
	} {
		logs[step[0]] = &fstest.MapFile{}
		if got := strings.Join(w.started(), " "); got != step[1] {
			t.Errorf("after %s: got %q, want %q", step[0], got, step[1])
		}
	}
}
