package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerOperation(kind{Name: "startElector", Fields: "node name via", Deadline: 2 * time.Minute,
		Doc: "Runs a leader-election client until it has the lease `kube-system/NAME`. It first connects to the apiserver on the control plane `via`.",
	}, func(a scenario.Args) StartElector {
		return StartElector{a.Node(), a.Required("name").Label(), a.ControlPlaneIn(a.Required("via"))}
	})
}

// StartElector runs a leader-election client in a pod, and waits until it holds the lease kube-system/Name.
// Its first connection goes to the apiserver on Via, and any later one to the kubernetes Service.
type StartElector struct{ Node, Name, Via string }

func (a StartElector) String() string {
	return fmt.Sprintf("start the elector %s on %s, connected to the apiserver on %s", a.Name, a.Node, a.Via)
}

func (a StartElector) run(ctx context.Context, e env) (string, error) {
	return "", startElector(ctx, e.Cluster, e.Node(a.Node), e.Node(a.Via), a.Name, e.log)
}

// startElector runs client-go's leader election in a pod, connected to the apiserver on via, and waits until it leads.
func startElector(ctx context.Context, cluster *access.Cluster, node, via clusters.Node, name string, log io.Writer) error {
	for _, args := range [][]string{
		{"serviceaccount", name},
		{"role", name, "--verb=get,create,update", "--resource=leases"},
		{"rolebinding", name, "--role=" + name, "--serviceaccount=kube-system:" + name},
	} {
		if err := clusters.Run(ctx, clusters.Admin(cluster), log, clusters.Kubectl(append([]string{"--namespace=kube-system", "create"}, args...)...)); err != nil {
			return err
		}
	}
	err := startAgent(ctx, cluster, node, name, log, func(spec *corev1.PodSpec) {
		spec.Containers[0].Args = []string{"elect", name, net.JoinHostPort(via.Addresses()[0].String(), "6443")}
		spec.ServiceAccountName = name
	})
	if err != nil {
		return err
	}
	return wait.Until(ctx, name+" to lead", 500*time.Millisecond, func(ctx context.Context) error {
		lease, err := access.Get[coordinationv1.Lease](ctx, cluster, access.Request{Path: "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" + name})
		if holder := lease.Spec.HolderIdentity; err == nil && (holder == nil || *holder != name) {
			return errors.New("it does not hold the lease")
		}
		return err
	})
}
