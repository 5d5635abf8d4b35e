package hold

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"
)

var (
	etcdChange = regexp.MustCompile(`^/etcdserverpb\.\w+/(Member(Add|Remove|Update|Promote)|Put|Txn|DeleteRange|MoveLeader|Defragment|Downgrade)$`)
	apiPrefix  = regexp.MustCompile(`^/(api|apis/[^/]+)/[^/]+/(namespaces/[^/]+/)?`)
	verbs      = map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
)

// changeOf names the moment of a request. It is empty for one that changes nothing.
func changeOf(request *http.Request) (string, error) {
	at, verb := request.URL.Path, verbs[request.Method]
	if etcdChange.MatchString(at) {
		return "etcd " + path.Base(at), nil
	}
	if verb == "" || !apiPrefix.MatchString(at) || strings.HasSuffix(at, "reviews") || request.URL.Query().Has("dryRun") {
		return "", nil
	}
	name := verb + " " + apiPrefix.ReplaceAllString(at, "")
	if request.Method != http.MethodPost {
		return name, nil
	}
	body, err := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	// An object of a kind that client-go lacks goes by its resource alone.
	if object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil); err == nil {
		if object, err := meta.Accessor(object); err == nil {
			name += "/" + cmp.Or(object.GetName(), object.GetGenerateName()+"*")
		}
	}
	return name, err
}

// errCut makes the proxy close kubeadm's connection.
var errCut = errors.New("the connection is to be cut")

// held is the way from kubeadm to one server.
type held struct {
	*holder
	server http.RoundTripper
}

func (h held) RoundTrip(request *http.Request) (*http.Response, error) {
	name, err := changeOf(request)
	if err != nil {
		return nil, err
	}
	if name == "" {
		h.pass()
		return h.server.RoundTrip(request)
	}
	h.enter()
	defer h.mu.Unlock()
	if name != h.refused {
		switch h.askFor(name) {
		case Kill:
			return nil, errCut
		case FailRequest:
			h.send(report{Outcome: "kubeadm's connection was closed, and the server never got the request"})
			return nil, errCut
		case LoseReply:
			h.losing = true
		}
	}
	response, err := whole(h.server.RoundTrip(request))
	// gRPC has its status in a trailer, or in a header if there is no body.
	if err != nil || response.StatusCode >= http.StatusMultipleChoices || cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status"), "0") != "0" {
		h.refused = name
		h.send(report{Answer: refused})
		return response, err
	}
	h.refused = ""
	if h.send(report{Answer: accepted}); h.losing {
		h.losing = false
		h.send(report{Outcome: fmt.Sprintf("the server accepted the request with status %d, and kubeadm's connection was closed before the reply", response.StatusCode)})
		return nil, errCut
	}
	return response, nil
}

// whole reads a response to its end, after which it has its trailers.
func whole(response *http.Response, err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
