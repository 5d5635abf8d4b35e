package steps

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
)

func init() {
	registerOperation(kind{Name: "portForward", Fields: "node", Deadline: 3 * time.Minute,
		Doc: "Asks a control plane's etcd for its health through `kubectl port-forward`.",
	}, func(a fields) PortForward {
		a.Step().Repeatable = true
		return PortForward{a.ControlPlane()}
	})
}

type PortForward struct{ Node string }

func (a PortForward) String() string {
	return fmt.Sprintf("ask etcd on %s for its health through kubectl port-forward", a.Node)
}

var forwarding = regexp.MustCompile(`^Forwarding from (\S+) ->`)

// complaintLimit is how long kubectl may take to print why it closed a connection.
const complaintLimit = 3 * time.Second

// run asks a node's etcd for its health by the way that Cluster API takes to it: through an apiserver, the
// kubelet and the runtime, which dials localhost in the pod. It waits as long as ctx lets it, and tries once.
func (a PortForward) run(ctx context.Context, e env) (string, error) {
	admin := clusters.Admin(e)
	ctx, cancel := context.WithCancel(ctx)
	listening, exited := make(chan string, 1), make(chan struct{})
	var exit error
	go func() {
		defer close(exited)
		args := clusters.Kubectl("--namespace=kube-system", "port-forward", "--address=127.0.0.1", "pod/etcd-"+e.Node(a.Node).Hostname(), ":2379")
		exit = admin.Agent().Run(ctx, args, func(line string) bool {
			if match := forwarding.FindStringSubmatch(line); match != nil && len(listening) == 0 {
				listening <- match[1]
			}
			_, err := fmt.Fprintln(e.log, line)
			return err == nil
		})
	}()
	stop := func() {
		cancel()
		<-exited
	}
	defer stop()

	select {
	case <-exited:
		return "", errors.Join(errors.New("kubectl did not start to forward"), exit)
	case address := <-listening:
		health, err := access.Fetch(ctx, admin, e.EtcdTLS, address, "https://localhost/health")
		if err != nil {
			select {
			case <-exited:
			case <-time.After(complaintLimit):
			}
			return "", fmt.Errorf("etcd gave no answer through the port-forward: %w", err)
		}
		stop()
		_, err = fmt.Fprintf(e.log, "%s\n", health)
		return "", err
	}
}

func (a PortForward) shell(q *quoter) Commands {
	return Commands{Do: q.on(AnyControlPlane, `kubectl -n kube-system port-forward --address 127.0.0.1 pod/etcd-`+nameOf(a.Node)+` 12379:2379 &
trap 'sleep 1; kill $! 2>/dev/null || true' EXIT # kubectl needs a moment to say why it failed.
until [ -n "$(ss -Hltn 'sport = 12379')" ]; do kill -0 $!; sleep 1; done
cd /etc/kubernetes/pki/etcd
curl -sS --cacert ca.crt --cert peer.crt --key peer.key https://127.0.0.1:12379/health`)}
}
