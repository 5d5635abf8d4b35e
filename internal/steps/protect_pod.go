package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerFault(kind{Name: "protectPod", Fields: "name", Deadline: time.Minute,
		Doc: "Forbids the eviction of the pod of an earlier `startPod`.",
	}, func(a scenario.Args) ProtectPod {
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

// ProtectPod gives a pod that StartPod made a PodDisruptionBudget which allows no eviction.
type ProtectPod struct{ Name string }

func (a ProtectPod) String() string {
	return fmt.Sprintf("forbid the eviction of the pod %s with a PodDisruptionBudget", a.Name)
}

func (a ProtectPod) fault(e env) Fault { return protectPod{e.Cluster, a.Name} }

const budgets = "/apis/policy/v1/namespaces/kube-system/poddisruptionbudgets"

// protectPod is a PodDisruptionBudget with its pod's name.
type protectPod struct {
	cluster *access.Cluster
	name    string
}

// insist sends a write until it succeeds, or gets the status which says that it has before.
func (p protectPod) insist(ctx context.Context, r access.Request, done int) error {
	return wait.Until(ctx, "the API to take the budget's change", pollInterval, func(ctx context.Context) error {
		if _, err := access.Get[struct{}](ctx, p.cluster, r); !access.HasStatus(err, done) {
			return err
		}
		return nil
	})
}

func (p protectPod) Inject(ctx context.Context, _ io.Writer) error {
	body := fmt.Appendf(nil, `{"metadata": {"name": %q}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {%q: %[1]q}}}}`, p.name, clusters.PodLabel)
	return p.insist(ctx, access.Request{Method: http.MethodPost, Path: budgets, Body: body}, http.StatusConflict)
}

func (p protectPod) tryEviction(ctx context.Context) error {
	_, err := access.Get[struct{}](ctx, p.cluster, access.Request{
		Method: http.MethodPost, Path: "/api/v1/namespaces/kube-system/pods/" + p.name + "/eviction?dryRun=All",
		Body: fmt.Appendf(nil, `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, p.name),
	})
	return err
}

func (p protectPod) Confirm(ctx context.Context) (string, error) {
	err := p.tryEviction(ctx)
	if !access.HasStatus(err, http.StatusTooManyRequests) {
		return "", errors.Join(errors.New("a dry run of the eviction is not refused"), err)
	}
	return "a dry run of the eviction gets " + err.Error(), nil
}

func (p protectPod) Heal(ctx context.Context, _ io.Writer) error {
	return p.insist(ctx, access.Request{Method: http.MethodDelete, Path: budgets + "/" + p.name}, http.StatusNotFound)
}

func (p protectPod) ConfirmHealed(ctx context.Context) (string, error) {
	err := p.tryEviction(ctx)
	if access.HasStatus(err, http.StatusNotFound) {
		return "the pod has been evicted", nil
	}
	return "a dry run of the eviction succeeds", err
}

func (a ProtectPod) shell(q *quoter) Commands {
	return Commands{
		q.on(FirstNode, `kubectl -n kube-system create pdb %s --min-available 1 --selector %s`, a.Name, "run="+a.Name),
		q.on(FirstNode, `kubectl -n kube-system delete pdb %s`, a.Name),
	}
}
