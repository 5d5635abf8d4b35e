package capd

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/release"
)

// fakeDocker saves the arguments of each command.
const fakeDocker = `#!/bin/sh
printf '%s\n' "$@" >"$0.$1"
echo made-id
`

// bench is a gate of one cluster, in front of an engine that only takes notes.
type bench struct {
	*testing.T
	cluster *Cluster
	docker  string
	// passed has the requests that reached the engine's API.
	passed []string
}

func (b *bench) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	query, err := url.QueryUnescape(r.URL.RawQuery)
	b.passed = append(b.passed, r.URL.Path+" "+query+string(body))
	stopped := httptest.NewRecorder()
	_, _ = stopped.WriteString(`{"IPAddress":""}`)
	return stopped.Result(), err
}

func newBench(t *testing.T, clusterAPI int) *bench {
	b := &bench{T: t, docker: filepath.Join(t.TempDir(), "docker")}
	if err := os.WriteFile(b.docker, []byte(fakeDocker), 0o755); err != nil {
		t.Fatal(err)
	}
	version := release.Version{Major: 1, Minor: 33}
	b.cluster = (&prepared{
		Spec: clusters.Spec{Shape: clusters.Shape{Kubernetes: version, ControlPlanes: 1}, Later: 1, ClusterAPI: release.Version{Major: 1, Minor: clusterAPI}},
		host: &setup.Host{Engine: &engine.Engine{Client: b.docker}}, Images: map[release.Version]string{version: "relapse/node:a"}, balancerImage: "relapse/node:haproxy",
	}).newCluster("mine")
	var err error
	if b.cluster.network, err = nodes.NewNetwork(netip.MustParsePrefix("172.30.0.0/16"), false); err != nil {
		t.Fatal(err)
	}
	b.cluster.gate.proxy.Transport = b
	t.Cleanup(b.cluster.gate.stop)
	return b
}

func (b *bench) call(want int, method, path, body string) string {
	b.Helper()
	answer := httptest.NewRecorder()
	b.cluster.gate.routes().ServeHTTP(answer, httptest.NewRequest(method, "/v1.41"+path, strings.NewReader(body)))
	if answer.Code != want {
		b.Errorf("%s %s: got %d, want %d: %s", method, path, answer.Code, want, answer.Body)
	}
	return answer.Body.String()
}

func (b *bench) created(want ...string) {
	b.Helper()
	saved, err := os.ReadFile(b.docker + ".create")
	if err != nil {
		b.Fatal(err)
	}
	args := strings.Split(string(saved), "\n")
	for _, arg := range append(want, "--network=capi-mine", "--label=relapse.cluster=mine") {
		if !slices.Contains(args, arg) {
			b.Errorf("%s is missing from %q", arg, args)
		}
	}
	for _, banned := range []string{"privileged", "publish", "/lib/modules", "secret"} {
		if strings.Contains(string(saved), banned) {
			b.Errorf("%s is in %q", banned, args)
		}
	}
}

const askedNode = `{"Image": "relapse/node:a", "Env": ["HTTPS_PROXY=secret"], "Labels": {"io.x-k8s.kind.role": "control-plane"},
"HostConfig": {"Privileged": true, "NetworkMode": "kind", "Binds": ["/lib/modules:/lib/modules"], "PortBindings": {"6443/tcp": [{}]}}}`

func TestCAPDsContainersAreHardened(t *testing.T) {
	b := newBench(t, 14)
	b.call(201, "POST", "/containers/create?name=mine-lb", `{"Image": "kindest/haproxy:x", "Entrypoint": ["haproxy", "-W"], "Labels": {"io.x-k8s.kind.role": "external-load-balancer"}}`)
	b.created("--cap-drop=ALL", "--ip=172.30.0.10", "relapse/node:haproxy", "-W")
	for i, name := range []string{"mine-b", "mine-a"} {
		b.call(201, "POST", "/containers/create?name="+name, askedNode)
		b.created(append(nodes.Hardening(), "--cgroupns=private", "--ip=172.30.0.1"+[]string{"2", "3"}[i])...)
		if node := b.cluster.Nodes()[i]; node.Hostname() != name {
			t.Errorf("%s is %q, want %q", node.Name(), node.Hostname(), name)
		}
	}
	if err := b.cluster.Trouble(); err != nil || b.passed != nil {
		t.Errorf("got %v, and the engine got %q", err, b.passed)
	}
	b.call(403, "POST", "/containers/create?name=mine-c", askedNode)
	if err, surplus := b.cluster.Trouble(), b.cluster.Surplus(); err != nil || !slices.Equal(surplus, []string{"mine-c"}) {
		t.Errorf("a Machine too many is blamed on the host (%v), or is not told of: %v", err, surplus)
	}
}

func TestCAPDReachesOnlyItsOwnCluster(t *testing.T) {
	b := newBench(t, 14)
	b.call(403, "POST", "/containers/create?name=other-a", askedNode)
	b.call(403, "POST", "/containers/create?name=mine-a", `{"Image": "other"}`)
	b.call(403, "POST", "/images/create?fromImage=other", "")
	b.call(403, "DELETE", "/networks/other", "")
	for _, call := range [][2]string{{"DELETE", ""}, {"POST", "/kill"}, {"POST", "/exec"}, {"POST", "/start"}, {"GET", "/json"}, {"GET", "/logs"}} {
		b.call(404, call[0], "/containers/bystander"+call[1], "{}")
	}
	if b.passed != nil {
		t.Fatalf("the engine got %q", b.passed)
	}
	b.call(200, "GET", "/containers/json?filters="+url.QueryEscape(`{"name":{"a":true}}`), "")
	if got := b.passed[0]; !strings.Contains(got, `"relapse.cluster=mine":true`) || !strings.Contains(got, `"name":{"a":true}`) {
		t.Errorf("the engine got %s", got)
	}
	b.call(201, "POST", "/containers/create?name=mine-a", askedNode)
	b.cluster.gate.stop()
	b.call(503, "DELETE", "/containers/mine-a", "")
}

func TestAStoppedNodeKeepsItsAddressForCAPD(t *testing.T) {
	b := newBench(t, 14)
	b.call(201, "POST", "/containers/create?name=mine-a", askedNode)
	if got := b.call(200, "GET", "/containers/mine-a/json", ""); got != `{"IPAddress":"172.30.0.12"}` {
		t.Errorf("got %s", got)
	}
}

func TestTheFirstNodesKeepTheirAddressesHoweverManyComeLater(t *testing.T) {
	b := newBench(t, 14)
	b.cluster.Workers, b.cluster.LaterWorkers = 1, 1
	for _, later := range []int{0, 3} {
		b.cluster.Later = later
		b.cluster.call("mine")
		b.call(201, "POST", "/containers/create?name=mine-md-a", strings.Replace(askedNode, "control-plane", "worker", 1))
		if b.created("--ip=172.30.0.13"); clusters.Find(b.cluster, "worker-0").Hostname() != "mine-md-a" {
			t.Errorf("with %d to come, the worker is not worker-0", later)
		}
	}
}
