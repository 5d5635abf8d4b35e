package steps

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerOperation(kind{Name: "startElector", Fields: "node name via", Deadline: 2 * time.Minute,
		Doc: "Runs a leader-election client until it has the lease `kube-system/NAME`. It first connects to the apiserver on the control plane `via`.",
	}, func(a fields) StartElector {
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
	for _, args := range [][]string{
		{"serviceaccount", a.Name},
		{"role", a.Name, "--verb=get,create,update", "--resource=leases"},
		{"rolebinding", a.Name, "--role=" + a.Name, "--serviceaccount=kube-system:" + a.Name},
	} {
		if err := clusters.Run(ctx, clusters.Admin(e), e.log, clusters.Kubectl(append([]string{"--namespace=kube-system", "create"}, args...)...)); err != nil {
			return "", err
		}
	}
	err := startAgent(ctx, e, a.Name, corev1.PodSpec{NodeName: e.Node(a.Node).Hostname(), ServiceAccountName: a.Name},
		"elect", a.Name, net.JoinHostPort(e.Node(a.Via).Addresses()[0].String(), "6443"))
	if err != nil {
		return "", err
	}
	return "", wait.Until(ctx, a.Name+" to lead", pollInterval, func(ctx context.Context) error {
		lease, err := e.Kube.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, a.Name, metav1.GetOptions{})
		if err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != a.Name {
			return errors.New("it does not hold the lease")
		}
		return err
	})
}
