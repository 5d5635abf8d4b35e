package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerFault(kind{Name: "protectPod", Fields: "name", Deadline: time.Minute,
		Doc: "Forbids the eviction of the pod of an earlier `startPod`.",
	}, func(a fields) ProtectPod {
		field := a.Required("name")
		action := ProtectPod{field.Label()}
		a.DemandOfSteps(field, func(s scenario.Scope) error {
			if s.MayBe(s.Earlier, "startPod") {
				return nil
			}
			var pods []string
			for _, step := range s.Earlier {
				if pod, ok := step.Action.(StartPod); ok {
					pods = append(pods, pod.Name)
				}
			}
			return scenario.Known("name of an earlier startPod", action.Name, pods)
		})
		return action
	})
}

type ProtectPod struct{ Name string }

func (a ProtectPod) String() string {
	return fmt.Sprintf("forbid the eviction of the pod %s with a PodDisruptionBudget", a.Name)
}

func (a ProtectPod) fault(e env) Fault { return protectPod{e.Kube, a.Name} }

// protectPod is a PodDisruptionBudget with its pod's name.
type protectPod struct {
	kube kubernetes.Interface
	name string
}

func (p protectPod) Inject(ctx context.Context, _ io.Writer) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: p.name}, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: metav1.SetAsLabelSelector(map[string]string{clusters.PodLabel: p.name}),
	}}
	return wait.Until(ctx, "the API to take the budget", pollInterval, func(ctx context.Context) error {
		_, err := p.kube.PolicyV1().PodDisruptionBudgets(metav1.NamespaceSystem).Create(ctx, budget, metav1.CreateOptions{})
		return utilerrors.FilterOut(err, apierrors.IsAlreadyExists)
	})
}

func (p protectPod) tryEviction(ctx context.Context) error {
	return p.kube.CoreV1().Pods(metav1.NamespaceSystem).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Name: p.name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	})
}

func (p protectPod) Confirm(ctx context.Context) (string, error) {
	err := p.tryEviction(ctx)
	if !apierrors.IsTooManyRequests(err) {
		return "", errors.Join(errors.New("a dry run of the eviction is not refused"), err)
	}
	return "a dry run of the eviction gets status 429: " + err.Error(), nil
}

func (p protectPod) Heal(ctx context.Context, _ io.Writer) error {
	return wait.Until(ctx, "the API to delete the budget", pollInterval, func(ctx context.Context) error {
		return utilerrors.FilterOut(p.kube.PolicyV1().PodDisruptionBudgets(metav1.NamespaceSystem).Delete(ctx, p.name, metav1.DeleteOptions{}), apierrors.IsNotFound)
	})
}

func (p protectPod) ConfirmHealed(ctx context.Context) (string, error) {
	err := p.tryEviction(ctx)
	if apierrors.IsNotFound(err) {
		return "the pod has been evicted", nil
	}
	return "a dry run of the eviction succeeds", err
}

func (a ProtectPod) shell(q *quoter) Commands {
	return Commands{
		q.on(AnyControlPlane, `kubectl -n kube-system create pdb %s --min-available 1 --selector %s`, a.Name, "run="+a.Name),
		q.on(AnyControlPlane, `kubectl -n kube-system delete pdb %s`, a.Name),
	}
}
