package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

// API is a client of one apiserver, or of the balancer.
type API struct {
	kubernetes.Interface
	transport *http.Transport
}

// ErrNotSent marks a request that found no connection, and so has had no effect.
var ErrNotSent = errors.New("no connection")

// NewAPI makes a client with a connection of its own or, without reuse, a new one for each request.
func (c *Cluster) NewAPI(machine clusters.Machine, reuse bool) *API {
	address := net.JoinHostPort(machine.Addresses()[0].String(), "6443")
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			// The transport lets a dial outlive its request.
			ctx, cancel := wait.Within(ctx, 5*time.Second)
			defer cancel()
			conn, err := machine.Agent().Dial(ctx, network, address)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
			}
			return conn, nil
		},
		TLSClientConfig: c.apiTLS.Clone(), TLSHandshakeTimeout: 5 * time.Second, ForceAttemptHTTP2: reuse, DisableKeepAlives: !reuse,
	}
	return &API{clientOn(once{transport}), transport}
}

// API is the shared client of a node's apiserver.
func (c *Cluster) API(node clusters.Node) *API { return c.apis[node.Name()] }

// ConfigMaps are those of the default namespace. Unlike client-go's own, their Get asks only once.
func (a *API) ConfigMaps() typedv1.ConfigMapInterface {
	return typedv1.New(noRetries{a.CoreV1().RESTClient()}).ConfigMaps(metav1.NamespaceDefault)
}

type noRetries struct{ rest.Interface }

func (n noRetries) Get() *rest.Request { return n.Interface.Get().MaxRetries(0) }

// Close ends the client's connection.
func (a *API) Close() { a.transport.CloseIdleConnections() }

// AdminConfig lets a client of another make reach a control plane's apiserver. The keys are in the transport, so
// printing the config shows none.
func AdminConfig(ctx context.Context, node clusters.Node) (*rest.Config, error) {
	var c Cluster
	if err := c.readKeys(ctx, node); err != nil {
		return nil, fmt.Errorf("reading the client certificates on %s: %w", node.Name(), err)
	}
	return &rest.Config{Host: apiHost, Transport: c.NewAPI(node, true).transport}, nil
}

// Config lets such a client go the way of Kube.
func (c *Cluster) Config() *rest.Config {
	return &rest.Config{Host: apiHost, Transport: &failover{Cluster: c}}
}

const apiHost = "https://kubernetes"

// clientOn cannot die, as nothing in its configuration varies.
func clientOn(transport http.RoundTripper) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(&rest.Config{Host: apiHost, Transport: transport, UserAgent: "relapse", QPS: -1, WarningHandler: rest.NoWarnings{}})
}

// once keeps client-go from sending a write again, so that the outcome of each is known.
type once struct{ http.RoundTripper }

func (o once) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.RoundTripper.RoundTrip(request)
	if err != nil || request.URL.Query().Has("watch") {
		return response, err
	}
	response.Header.Del("Retry-After")
	// client-go would tell the terminal of an answer that is cut short.
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// Probe asks once for a path that is no object's, such as /readyz. Its error has the checks that failed.
func (a *API) Probe(ctx context.Context, path string) ([]byte, error) {
	var status int
	result := a.Discovery().RESTClient().Get().RequestURI(path).MaxRetries(0).Do(ctx).StatusCode(&status)
	body, err := result.Raw()
	if unanswered, ok := errors.AsType[*url.Error](err); ok {
		return nil, unanswered.Err
	} else if err != nil && status != 0 {
		// A refusal comes as a Status, and failed checks as text.
		answer := metav1.Status{Message: string(body)}
		_ = json.Unmarshal(body, &answer)
		failed := slices.DeleteFunc(strings.Split(strings.TrimSpace(answer.Message), "\n"), func(line string) bool { return strings.HasPrefix(line, "[+]") })
		return nil, fmt.Errorf("status %d: %.200s", status, strings.Join(failed, "; "))
	}
	return body, err
}

const attemptLimit = 3 * time.Second

// failover is the transport of Cluster.Kube.
type failover struct {
	*Cluster
	// favourite counts the times that it has had to move on to another apiserver.
	favourite atomic.Int64
}

func (f *failover) RoundTrip(request *http.Request) (response *http.Response, err error) {
	nodes, first := clusters.With(f, clusters.ControlPlane), f.favourite.Load()
	err = errors.New("there is no control plane")
	for turn := first; turn < first+int64(len(nodes)) && request.Context().Err() == nil; turn++ {
		ctx, cancel := wait.Within(request.Context(), attemptLimit)
		attempt := request.Clone(ctx)
		if request.GetBody != nil {
			attempt.Body, _ = request.GetBody() // client-go's bodies are in memory.
		}
		response, err = once{f.API(nodes[turn%int64(len(nodes))]).transport}.RoundTrip(attempt)
		if cancel(); err == nil && (response.StatusCode < http.StatusMultipleChoices || response.StatusCode == http.StatusNotFound) {
			return response, nil
		}
		f.favourite.CompareAndSwap(turn, turn+1)
	}
	if ended := request.Context().Err(); ended != nil {
		return nil, ended
	}
	return response, err
}
