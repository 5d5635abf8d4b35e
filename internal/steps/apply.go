package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "apply", Fields: "objects [ready=true]", Deadline: 2 * time.Minute,
		Doc: "Merges a list of Kubernetes objects as `kubectl apply` does. Each has `apiVersion`, `kind` and `metadata.name`, and at least one has to change. They have to [become ready](results.md#what-a-scenario-applies), unless `ready` is false.",
	}, func(a fields) Apply {
		ready := a.Optional("ready")
		action := Apply{Ready: !ready.Given() || ready.Boolean()}
		field := a.Required("objects")
		for _, item := range field.Items("an object") {
			action.Objects = append(action.Objects, item.KubernetesObject())
		}
		if len(action.Objects) == 0 {
			field.Failf("objects needs at least one")
		}
		return action
	})
}

// Apply creates or changes API objects. Each is in JSON.
type Apply struct {
	Objects []scenario.Object
	// Ready wants them to become ready, and to be so at the end of the arm.
	Ready bool
}

func (a Apply) String() string {
	return "apply " + scenario.List(scenario.Each(a.Objects, func(o scenario.Object) string { return o.Name })) + scenario.Either(a.Ready, "", ", which need not become ready")
}

// objects is several such changes, which are healed last first.
type objects []*object

func (a Apply) fault(e env) Fault {
	var all objects
	for _, o := range a.Objects {
		all = append(all, &object{cluster: e.Cluster, name: o.Name, selector: []string{"--filename=-"}, content: o.JSON})
	}
	return all
}

func (all objects) Inject(ctx context.Context, log io.Writer) error {
	if _, err := all.Confirm(ctx); err == nil {
		return errors.New("the objects are already as they would be applied")
	}
	for _, o := range all {
		if err := o.Inject(ctx, log); err != nil {
			return err
		}
	}
	return nil
}

func (all objects) Heal(ctx context.Context, log io.Writer) (err error) {
	for _, o := range slices.Backward(all) {
		err = errors.Join(err, o.Heal(ctx, log))
	}
	return err
}

func (all objects) Confirm(ctx context.Context) (string, error) {
	return all.probe(ctx, (*object).Confirm)
}

func (all objects) ConfirmHealed(ctx context.Context) (string, error) {
	return all.probe(ctx, (*object).ConfirmHealed)
}

func (all objects) probe(ctx context.Context, probe func(*object, context.Context) (string, error)) (string, error) {
	var seen []string
	for _, o := range all {
		text, err := probe(o, ctx)
		if err != nil {
			return "", err
		}
		seen = append(seen, text)
	}
	return strings.Join(seen, "; "), nil
}

// await waits for the objects to become ready. Those of arrange may need each other, so AwaitArranged waits for them.
func (a Apply) await(ctx context.Context, e env) error {
	if _, waived := e.Plan.Waived[scenario.WorkloadsReady]; waived || !a.Ready || e.step.Number <= len(e.Plan.Arrange) {
		return nil
	}
	return observe.AwaitWorkloads(ctx, e.Cluster, a.Objects)
}

// AwaitArranged waits for what arrange has applied, for as long as the longest deadline of those steps.
func (x *Executor) AwaitArranged(ctx context.Context) error {
	var limit time.Duration
	for _, step := range x.Plan.Arrange {
		if _, applies := step.Action.(Apply); applies {
			limit = max(limit, Deadline(ctx, step))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return observe.AwaitWorkloads(ctx, x.Cluster, x.Workloads())
}

// Workloads returns the objects that have to be ready now.
func (x *Executor) Workloads() []scenario.Object {
	var steps []scenario.Step
	for _, fault := range x.Unhealed() {
		steps = append(steps, fault.Step)
	}
	return wantedReady(steps)
}

// wantedReady takes the steps whose changes have not been healed, in order. The last one about an object decides.
func wantedReady(steps []scenario.Step) (objects []scenario.Object) {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case Apply:
			for _, applied := range action.Objects {
				objects = slices.DeleteFunc(objects, func(o scenario.Object) bool { return o.Name == applied.Name && o.Namespace == applied.Namespace })
				if action.Ready {
					objects = append(objects, applied)
				}
			}
		case Delete:
			objects = slices.DeleteFunc(objects, action.Removes)
		}
	}
	return objects
}

func (a Apply) shell(q *quoter) Commands {
	var found Commands
	for _, object := range a.Objects {
		found.Do = append(found.Do, q.apply(object.JSON)...)
	}
	return found
}

// apply takes an object in JSON.
func (q *quoter) apply(object string) []Block {
	if q.emptied(object) {
		return []Block{{FirstNode, fmt.Sprintf(`kubectl apply -f - <<<"${%s:?}" # the whole Secret, as its data is missing here: %s`, q.variable(), object)}}
	}
	text := "kubectl apply -f - <<<" + q.splice(object, `"$(json_text "${%s:?}")"`)
	// A variable that is missed in a subshell would not stop kubectl.
	if names := SecretsIn(text); len(names) > 0 {
		text = `: "${` + strings.Join(names, `:?}" "${`) + `:?}" && ` + text
	}
	return []Block{{FirstNode, text}}
}
