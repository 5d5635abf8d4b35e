package steps

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "kubeadmInit", Deadline: 8 * time.Minute,
		Doc: "Runs `kubeadm reset` and `kubeadm init` on a cluster of one node that has not been upgraded, so that a fault is there from `kubeadm init` on. The certificates and etcd's data stay.",
	}, func(a fields) KubeadmInit {
		a.NeedsKubeadm("rollout")
		a.Demand(a.Value, func(s scenario.Scope) error {
			if !s.Cluster.Managed() && s.Cluster.Size() > 1 {
				return errors.New("kubeadmInit needs a cluster of one node, with no workers and no spares")
			}
			if slices.ContainsFunc(s.Earlier, func(step scenario.Step) bool { return step.Kind == "kubeadmUpgrade" }) {
				return errors.New("kubeadmInit cannot follow kubeadmUpgrade, as it takes the configuration that the cluster was made with")
			}
			return nil
		})
		return KubeadmInit{}
	})
}

type KubeadmInit struct{}

func (KubeadmInit) String() string {
	return "run kubeadm reset and kubeadm init, keeping the certificates and etcd's data"
}

func (KubeadmInit) run(ctx context.Context, e env) (string, error) {
	return "", e.joiner().InitAgain(ctx, e.log)
}

func (KubeadmInit) shell(q *quoter) Commands {
	return Commands{Do: q.on(AnyControlPlane, `kubeadm reset --force --skip-phases=remove-etcd-member --cert-dir="$(mktemp -d)"
kubeadm init --config=/kind/kubeadm.conf --skip-token-print`)}
}
