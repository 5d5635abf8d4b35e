package steps

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerOperation(kind{Name: "drain", Fields: "node", Deadline: drainLimit,
		Doc: "Cordons the node and evicts its pods.",
	}, func(a fields) Drain { return Drain{a.Node()} })
}

const drainLimit = 5 * time.Minute

type Drain struct{ Node string }

func (a Drain) String() string { return "drain " + a.Node }

const drainFlags = " --ignore-daemonsets --delete-emptydir-data --force"

func (a Drain) run(ctx context.Context, e env) (string, error) {
	node, try := e.Node(a.Node), time.Minute
	if e.Plan.Rehearsal {
		try = rehearsalTry
	}
	drain := clusters.Kubectl(append([]string{"drain", node.Hostname()}, strings.Fields(drainFlags)...)...)
	var blocked error
	err := wait.Until(ctx, "kubectl drain", 2*time.Second, func(ctx context.Context) error {
		err := clusters.Run(ctx, clusters.Admin(e), e.log, clusters.Within(ctx, try, drain))
		if err == nil || ctx.Err() != nil {
			return err
		}
		var forGood bool
		// In a scenario a later step may lift the budget.
		if forGood, blocked = budgetOf(ctx, e, node); forGood && e.Plan.Rehearsal {
			return wait.GiveUp(blocked)
		}
		return err
	})
	if err != nil && blocked != nil {
		return "", blocked
	}
	return "", err
}

// rehearsalTry is how soon a budget that can never be met ends a rehearsal.
const rehearsalTry = 20 * time.Second

// budgetOf names a disruption budget that keeps a pod on a node, and says whether it does so even with every pod healthy.
// What cannot be read names none.
func budgetOf(ctx context.Context, e env, node clusters.Node) (forGood bool, blocked error) {
	budgets, _ := e.Kube.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	for _, budget := range budgets.Items {
		status := budget.Status
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || budget.Spec.Selector == nil || status.DisruptionsAllowed > 0 {
			continue
		}
		pods, _ := e.Kube.CoreV1().Pods(budget.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		homeless := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" })
		for _, pod := range pods.Items {
			if owner := metav1.GetControllerOf(&pod); pod.Spec.NodeName != node.Hostname() || pod.DeletionTimestamp != nil || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node") {
				continue
			}
			blocked = fmt.Errorf("the PodDisruptionBudget %s/%s keeps %s from being drained: it wants %d healthy pods and has %d of %d, so %s may not be evicted%s",
				budget.Namespace, budget.Name, node.Name(), status.DesiredHealthy, status.CurrentHealthy, status.ExpectedPods, pod.Name,
				scenario.Either(homeless, "; one of its pods finds no other node, so see whether this cluster has fewer workers than yours", ""))
			if status.DesiredHealthy >= status.ExpectedPods {
				return true, blocked
			}
		}
	}
	return false, blocked
}

// insist repeats a kubectl command until it succeeds, as one apiserver or another is away throughout an upgrade.
// Each try is bounded, because the balancer keeps a connection on one that hangs.
func insist(ctx context.Context, cluster clusters.Cluster, log io.Writer, try time.Duration, args ...string) error {
	return wait.Until(ctx, "kubectl "+args[0], 2*time.Second, func(ctx context.Context) error {
		return clusters.Run(ctx, clusters.Admin(cluster), log, clusters.Within(ctx, try, clusters.Kubectl(args...)))
	})
}

func (a Drain) shell(q *quoter) Commands {
	return Commands{Do: q.on(FirstNode, `kubectl drain `+nameOf(a.Node)+drainFlags)}
}
