package observe

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

const (
	serviceLimit = time.Second
	// maxPorts bounds the connections that each sample makes.
	maxPorts = 100
)

// serviceWatch connects to each Service through a node's kube-proxy rules, which needs no API.
type serviceWatch struct {
	cluster *access.Cluster

	mu       sync.Mutex
	services []corev1.Service
}

// list keeps those that it last saw while the API is away.
func (w *serviceWatch) list(ctx context.Context) {
	ctx, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	if list, err := w.cluster.Kube.CoreV1().Services("").List(ctx, metav1.ListOptions{}); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.services = list.Items
	}
}

// targets maps the name of each port to its address, or else to the reason why it has none to try.
func (w *serviceWatch) targets() (addresses, unprobed map[string]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	addresses, unprobed = map[string]string{}, map[string]string{}
	for _, service := range w.services {
		name := service.Namespace + "/" + service.Name
		tcp := slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(port corev1.ServicePort) bool { return port.Protocol != corev1.ProtocolTCP })
		switch {
		case name == "default/kubernetes":
		case net.ParseIP(service.Spec.ClusterIP) == nil:
			unprobed[name] = "it has no cluster IP"
		case len(tcp) == 0:
			unprobed[name] = "it has no TCP port"
		case len(addresses)+len(tcp) > maxPorts:
			unprobed[name] = fmt.Sprintf("it is past the limit of %d ports", maxPorts)
		default:
			for _, port := range tcp {
				addresses[fmt.Sprintf("%s:%d", name, port.Port)] = net.JoinHostPort(service.Spec.ClusterIP, fmt.Sprint(port.Port))
			}
		}
	}
	return addresses, unprobed
}

func (w *serviceWatch) sample(ctx context.Context) evidence.Event {
	ctx, cancel := wait.Within(ctx, serviceLimit)
	defer cancel()
	node := clusters.Admin(w.cluster)
	addresses, unprobed := w.targets()
	seen := evidence.ServiceSample{Unprobed: unprobed}
	var mu sync.Mutex
	var probes sync.WaitGroup
	for name, address := range addresses {
		probes.Go(func() {
			into := &seen.Away
			if conn, err := node.Agent().Dial(ctx, "tcp", address); err == nil {
				into, _ = &seen.Answered, conn.Close()
			}
			mu.Lock()
			defer mu.Unlock()
			*into = append(*into, name)
		})
	}
	probes.Wait()
	slices.Sort(seen.Answered)
	slices.Sort(seen.Away)
	return evidence.Event{Source: evidence.FromServices, Node: node.Name(), Services: &seen, Message: fmt.Sprintf("%d of %d ports answer", len(seen.Answered), len(addresses))}
}

// AllAnswer returns an error while a Service is away. It reports nothing.
func (i *Impact) AllAnswer(ctx context.Context) error {
	i.services.list(ctx)
	if away := i.services.sample(ctx).Services.Away; len(away) > 0 {
		return fmt.Errorf("%s does not answer", away[0])
	}
	return nil
}
