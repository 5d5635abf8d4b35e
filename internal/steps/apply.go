package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "apply", Fields: "[objects] [files] [namespace] [ready=true]", Deadline: 2 * time.Minute,
		Doc: "Merges Kubernetes objects as `kubectl apply` does: a list of `objects`, of which at least one has to change, or those in some [`files`](own-cluster.md#manifests-and-charts). They have to [become ready](results.md#what-a-scenario-applies), unless `ready` is false.",
	}, func(a fields) Apply {
		action, namespace := Apply{Ready: wantsReady(a)}, a.Optional("namespace")
		field := a.ExactlyOne([]string{"objects", "files"}, "give each its own step")
		if field.Name() != "objects" {
			action.From = &scenario.Manifests{Files: field.Paths(), Namespace: namespace.Label()}
			return action
		}
		if namespace.Given() {
			namespace.Failf("namespace is for files; give each of objects its own")
		}
		for _, item := range field.Items("an object") {
			action.Objects = append(action.Objects, item.KubernetesObject())
		}
		if len(action.Objects) == 0 {
			field.Failf("objects needs at least one")
		}
		return action
	})
}

func wantsReady(a fields) bool {
	ready := a.Optional("ready")
	return !ready.Given() || ready.Boolean()
}

// Apply creates or changes API objects. Each is in JSON.
type Apply struct {
	Objects []scenario.Object
	// From is where Read finds them, unless the scenario has them itself.
	From *scenario.Manifests
	// Ready wants them to become ready, and to be so at the end of the arm.
	Ready bool
}

func (a Apply) String() string {
	what := scenario.List(scenario.Each(a.Objects, func(o scenario.Object) string { return o.Name }))
	if a.From != nil {
		what = a.From.String()
	}
	return "apply " + what + scenario.Either(a.Ready, "", ", which need not become ready")
}

func (a Apply) NamesFiles() bool { return a.From != nil }

func (a Apply) Read(inputs scenario.Inputs) (_ scenario.Action, err error) {
	a.Objects, err = inputs.Objects(*a.From)
	return a, err
}

// setUp is a user's files in arrange, which no step can heal. They go in one call, where objects takes three for each.
type setUp struct {
	env
	objects []scenario.Object
}

func (s setUp) Inject(ctx context.Context, log io.Writer) error {
	return clusters.ApplyAll(ctx, clusters.Admin(s), scenario.Documents(s.objects), log)
}

func (s setUp) Confirm(ctx context.Context) (string, error) {
	get := clusters.Command{Args: clusters.Until(ctx, clusters.Kubectl("get", "--output=name", "--filename=-")), Stdin: strings.NewReader(scenario.Documents(s.objects))}
	return fmt.Sprintf("all %d objects are there", len(s.objects)), clusters.Admin(s).Exec(ctx, get)
}

// Heal leaves them to go with the cluster.
func (setUp) Heal(context.Context, io.Writer) error { return nil }

func (setUp) ConfirmHealed(context.Context) (string, error) {
	return "", errors.New("a step without an id cannot be healed")
}

// objects is several such changes, which are healed last first.
type objects []*object

func (a Apply) fault(e env) Fault {
	if a.From != nil && e.step.ID == "" && e.step.Number <= len(e.Plan.Arrange) {
		return setUp{e, a.Objects}
	}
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
	return probeAll(ctx, all, (*object).Confirm)
}

func (all objects) ConfirmHealed(ctx context.Context) (string, error) {
	return probeAll(ctx, all, (*object).ConfirmHealed)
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
	if found.Do != nil && q.step.Number > len(q.Plan.Arrange) {
		found.Do = append(found.Do, q.ready(a)...)
	}
	return found
}

// Arranged waits for the pods of what arrange has applied, as a run does after its last step.
func (s Shell) Arranged() (blocks []Block) {
	for _, step := range s.Plan.Arrange {
		if a, is := step.Action.(Apply); is {
			blocks = append(blocks, s.quoterOf(step).ready(a)...)
		}
	}
	return blocks
}

func (q *quoter) ready(a Apply) (blocks []Block) {
	for _, object := range a.Objects {
		if !a.Ready || q.In(object.Namespace+object.Name) {
			continue
		}
		switch kind, _, _ := strings.Cut(object.Name, "/"); kind {
		case "Pod":
			blocks = append(blocks, q.on(AnyControlPlane, `kubectl -n %s wait %s --for=condition=Ready --timeout=2m`, object.Namespace, object.Name)...)
		case "Deployment", "StatefulSet", "DaemonSet":
			blocks = append(blocks, q.on(AnyControlPlane, `kubectl -n %s rollout status %s --timeout=2m`, object.Namespace, object.Name)...)
		}
	}
	return blocks
}

// apply takes an object in JSON.
func (q *quoter) apply(object string) []Block {
	if q.emptied(object) {
		return []Block{{Place: AnyControlPlane, Text: fmt.Sprintf(`kubectl apply -f - <<<"${%s:?}" # the whole Secret, as its data is missing here: %s`, q.variable(), object)}}
	}
	text := "kubectl apply -f - <<<" + q.splice(object, `"$(json_text "${%s:?}")"`)
	// A variable that is missed in a subshell would not stop kubectl.
	if names := SecretsIn(text); len(names) > 0 {
		text = `: "${` + strings.Join(names, `:?}" "${`) + `:?}" && ` + text
	}
	return []Block{{Place: AnyControlPlane, Text: text}}
}
