package capd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/wait"
)

const (
	gateDir    = "/run/relapse-engine"
	gateSocket = gateDir + "/docker.sock"
)

// gate is the Docker API that CAPD gets. CAPD would start privileged containers on a shared network, so the gate makes
// them itself. It passes on only the other calls that CAPD needs, and only for containers of its Cluster.
type gate struct {
	cluster *Cluster
	proxy   *httputil.ReverseProxy
	// open is also for work that has to outlast the request which began it.
	open   context.Context
	cancel context.CancelFunc
	// slowdown is that of the run, which no request's context has.
	slowdown atomic.Int64
	served   sync.WaitGroup
	// Each request about the cluster shares working.
	working  sync.RWMutex
	commands agentCommands
}

func newGate(c *Cluster) *gate {
	g := &gate{cluster: c, commands: agentCommands{byID: map[string]*agentCommand{}}}
	g.open, g.cancel = context.WithCancel(context.Background())
	g.proxy = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "docker"}) },
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return c.host.Engine.Dial(g.open) }},
		// CAPD logs the errors that it gets.
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, http.StatusBadGateway, err) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	return g
}

// serve listens in the node until stop, leave or the end of its Machine, and again whenever the node's agent has died.
func (g *gate) serve(node clusters.Node, slowdown int) (leave func()) {
	open, leave := context.WithCancel(g.open)
	g.slowdown.Store(int64(slowdown))
	server := &http.Server{Handler: g.routes(), ErrorLog: g.proxy.ErrorLog}
	context.AfterFunc(open, func() { _ = server.Close() })
	g.served.Go(func() {
		_ = wait.Until(open, "the gate to close", time.Second, func(ctx context.Context) error {
			if node.Power() == clusters.Absent {
				return nil
			}
			listener, err := node.Agent().Listen(ctx, gateSocket)
			if err != nil {
				return err
			}
			return server.Serve(listener)
		})
	})
	return leave
}

// stop returns once no container can still appear.
func (g *gate) stop() {
	g.cancel()
	g.working.Lock()
	defer g.working.Unlock()
	g.served.Wait()
}

func refuse(w http.ResponseWriter, status int, err error) {
	answer(w, status, map[string]string{"message": "relapse: " + err.Error()})
}

func answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // CAPD has gone, and will ask again.
}

func (g *gate) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /_ping", g.proxy)
	mux.Handle("GET /{api}/info", g.proxy)
	mux.Handle("POST /{api}/exec/{id}/start", g.onCommand(g.startCommand))
	mux.Handle("GET /{api}/exec/{id}/json", g.onCommand(g.inspectCommand))
	onCluster := func(pattern string, handle func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.working.RLock()
			defer g.working.RUnlock()
			if g.open.Err() != nil {
				refuse(w, http.StatusServiceUnavailable, errors.New("no cluster is being run"))
				return
			}
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(g.open, cancel)()
			if err := handle(w, r.WithContext(ctx)); err != nil {
				refuse(w, http.StatusForbidden, err)
			}
		})
	}
	onContainer := func(pattern string, handle func(*container, http.ResponseWriter, *http.Request) error) {
		onCluster(pattern, func(w http.ResponseWriter, r *http.Request) error {
			found := g.cluster.container(r.PathValue("name"))
			if found == nil {
				refuse(w, http.StatusNotFound, fmt.Errorf("the cluster has no container %q", r.PathValue("name")))
				return nil
			}
			return handle(found, w, r)
		})
	}
	onCluster("GET /{api}/images/json", g.listImages)
	onCluster("GET /{api}/containers/json", g.listContainers)
	onCluster("POST /{api}/containers/create", g.create)
	onContainer("POST /{api}/containers/{name}/start", g.start)
	onContainer("POST /{api}/containers/{name}/exec", g.exec)
	onContainer("DELETE /{api}/containers/{name}", g.remove)
	onContainer("GET /{api}/containers/{name}/json", g.inspect)
	for _, pattern := range []string{"GET /{api}/containers/{name}/logs", "POST /{api}/containers/{name}/kill"} {
		onContainer(pattern, func(_ *container, w http.ResponseWriter, r *http.Request) error {
			g.proxy.ServeHTTP(w, r)
			return nil
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusForbidden, fmt.Errorf("CAPD may not call %s %s", r.Method, r.URL.Path))
	})
	return mux
}

// filters maps a filter's name to the set of its values.
type filters map[string]map[string]bool

func (g *gate) passFiltered(w http.ResponseWriter, r *http.Request, edit func(filters)) error {
	query, wanted := r.URL.Query(), filters{}
	if text := query.Get("filters"); text != "" {
		if err := json.Unmarshal([]byte(text), &wanted); err != nil {
			return err
		}
	}
	edit(wanted)
	text, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	query.Set("filters", string(text))
	r.URL.RawQuery = query.Encode()
	g.proxy.ServeHTTP(w, r)
	return nil
}

// listImages takes any image that is no node's for the balancer's, whose name CAPD lets nobody choose in full.
func (g *gate) listImages(w http.ResponseWriter, r *http.Request) error {
	return g.passFiltered(w, r, func(f filters) {
		for name := range f["reference"] {
			if strings.HasPrefix(name, images.LocalRepository+":") {
				f["reference"] = map[string]bool{name: true}
				return
			}
		}
		f["reference"] = map[string]bool{g.cluster.balancerImage: true}
	})
}

func (g *gate) listContainers(w http.ResponseWriter, r *http.Request) error {
	return g.passFiltered(w, r, func(f filters) {
		if f["label"] == nil {
			f["label"] = map[string]bool{}
		}
		for name, value := range g.cluster.host.Engine.Labels(g.cluster.Name) {
			f["label"][name+"="+value] = true
		}
	})
}

// lasting is for work that goes on even if CAPD stops waiting.
func (g *gate) lasting() context.Context { return wait.WithSlowdown(g.open, int(g.slowdown.Load())) }

func (g *gate) create(w http.ResponseWriter, r *http.Request) error {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		return err
	}
	asked.Name = r.URL.Query().Get("name")
	made, err := g.cluster.createContainer(g.lasting(), asked)
	if err == nil {
		answer(w, http.StatusCreated, map[string]string{"Id": made.id})
	}
	return err
}

// start answers only when the node is ready for kubeadm.
func (g *gate) start(c *container, w http.ResponseWriter, _ *http.Request) error {
	err := g.cluster.start(g.lasting(), c)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// inspect gives a stopped node the address that it will have again. The engine gives it none, and CAPD would write
// "invalid IP" into the balancer's configuration, which haproxy then refuses whole. Nor does the engine know of IPv6.
func (g *gate) inspect(c *container, w http.ResponseWriter, r *http.Request) error {
	proxy := *g.proxy
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		body = bytes.ReplaceAll(body, []byte(`"IPAddress":""`), fmt.Appendf(nil, `"IPAddress":%q`, c.machine.Addresses()[0]))
		if addresses := c.machine.Addresses(); len(addresses) > 1 {
			body = bytes.ReplaceAll(body, []byte(`"GlobalIPv6Address":""`), fmt.Appendf(nil, `"GlobalIPv6Address":%q`, addresses[1]))
		}
		err = errors.Join(err, response.Body.Close())
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Del("Content-Length")
		return err
	}
	proxy.ServeHTTP(w, r)
	return nil
}

func (g *gate) remove(c *container, w http.ResponseWriter, _ *http.Request) error {
	err := g.cluster.remove(g.lasting(), c)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
