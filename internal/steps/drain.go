package steps

import (
	"context"
	"fmt"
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
	var blocked error
	hopeless := func(ctx context.Context) error {
		var forGood bool
		// In a scenario a later step may lift the budget.
		if forGood, blocked = budgetOf(ctx, e, node); forGood && e.Plan.Rehearsal {
			return blocked
		}
		return nil
	}
	err := insistUnless(ctx, e, try, hopeless, append([]string{"drain", node.Hostname()}, strings.Fields(drainFlags)...)...)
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
func insist(ctx context.Context, e env, try time.Duration, args ...string) error {
	return insistUnless(ctx, e, try, func(context.Context) error { return nil }, args...)
}

// insistUnless asks hopeless after each try that fails, and ends with the error that it gives.
func insistUnless(ctx context.Context, e env, try time.Duration, hopeless func(context.Context) error, args ...string) error {
	return wait.Until(ctx, "kubectl "+args[0], 2*time.Second, func(ctx context.Context) error {
		err := clusters.Run(ctx, clusters.Admin(e), e.log, clusters.Within(ctx, try, clusters.Kubectl(args...)))
		if err == nil || ctx.Err() != nil {
			return err
		}
		if cause := hopeless(ctx); cause != nil {
			return wait.GiveUp(cause)
		}
		return err
	})
}

func (a Drain) shell(q *quoter) Commands {
	if q.step.OwnTimeout {
		return Commands{Do: q.on(AnyControlPlane, `kubectl drain `+nameOf(a.Node)+drainFlags+` --timeout %s`, scenario.Short(q.step.Timeout))}
	}
	return Commands{Do: q.on(AnyControlPlane, `insist kubectl drain `+nameOf(a.Node)+drainFlags)}
}
