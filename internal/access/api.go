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
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
)

// API is a client of one apiserver, or of the balancer. Unlike client-go it never retries, so that each request's
// outcome is known.
type API struct{ client http.Client }

// ErrNotSent marks a request that found no connection, and so has had no effect.
var ErrNotSent = errors.New("no connection")

// NewAPI makes a client with a connection of its own or, without reuse, a new one for each request.
func (c *Cluster) NewAPI(machine clusters.Machine, reuse bool) *API {
	address := net.JoinHostPort(machine.Addresses()[0].String(), "6443")
	return &API{http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			// The transport lets a dial outlive its request.
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			conn, err := machine.Agent().Dial(ctx, network, address)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
			}
			return conn, nil
		},
		TLSClientConfig: c.apiTLS.Clone(), TLSHandshakeTimeout: 5 * time.Second, ForceAttemptHTTP2: reuse, DisableKeepAlives: !reuse,
	}}}
}

// API is the shared client of a node's apiserver.
func (c *Cluster) API(node clusters.Node) *API { return c.apis[node.Name()] }

// Transport reaches the apiserver at https://kubernetes, for a client of another make.
func (a *API) Transport() http.RoundTripper { return a.client.Transport }

// Close ends the client's connection.
func (a *API) Close() { a.client.CloseIdleConnections() }

// Request is a call of the API.
type Request struct {
	// Method is GET if it is empty.
	Method, Path string
	// Body is JSON. For PATCH it is a merge patch.
	Body []byte
	// MetadataOnly asks for a list without its objects' content.
	MetadataOnly bool
}

// StatusError is an answer other than success.
type StatusError struct {
	Code    int
	Message string
}

func (e *StatusError) Error() string { return fmt.Sprintf("status %d: %s", e.Code, e.Message) }

// HasStatus reports whether err is an answer with this code.
func HasStatus(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

// Do sends a request once, and returns the body of the answer.
func (a *API) Do(ctx context.Context, r Request) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, "https://kubernetes"+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if r.Method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if r.MetadataOnly {
		request.Header.Set("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	}
	response, err := a.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, &StatusError{response.StatusCode, complaint(body)}
	}
	return body, err
}

// Watch calls changed with the object of each event of a watch, until that ends.
func (a *API) Watch(ctx context.Context, path string, changed func(object json.RawMessage)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://kubernetes"+path, nil)
	if err != nil {
		return err
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return &StatusError{response.StatusCode, response.Status}
	}
	var event struct{ Object json.RawMessage }
	for events := json.NewDecoder(response.Body); events.Decode(&event) == nil; {
		changed(event.Object)
	}
	return ctx.Err()
}

// complaint is a Status's message, or the failed checks of a health endpoint.
func complaint(body []byte) string {
	var status struct{ Message string }
	if json.Unmarshal(body, &status) == nil {
		return status.Message
	}
	var lines []string
	for line := range strings.Lines(string(body)) {
		if !strings.HasPrefix(line, "[+]") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return fmt.Sprintf("%.200s", strings.Join(lines, "; "))
}

const attemptLimit = 3 * time.Second

// Get reads from whichever apiserver answers. The balancer would not do, as it keeps a connection on one that hangs.
// A write that can safely be sent twice may go this way too.
func Get[T any](ctx context.Context, c *Cluster, r Request) (answer T, err error) {
	nodes := clusters.With(c, clusters.ControlPlane)
	err = errors.New("there is no control plane")
	first := c.favourite.Load()
	for turn := first; turn < first+int64(len(nodes)); turn++ {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		var body []byte
		body, err = c.API(nodes[turn%int64(len(nodes))]).Do(attempt, r)
		cancel()
		if err == nil {
			return answer, json.Unmarshal(body, &answer)
		}
		if HasStatus(err, http.StatusNotFound) {
			break
		}
		c.favourite.CompareAndSwap(turn, turn+1)
		if ctx.Err() != nil {
			break
		}
	}
	return answer, err
}
