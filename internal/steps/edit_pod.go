package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "editPod", Fields: "node pod [flags] [without] [patch]", Deadline: 4 * time.Minute,
		Doc: "Makes one edit by hand to a static pod's manifest, of which kubeadm knows nothing. `flags` lists `--name=value` as the manifest is to have it, so the kubelet expands `$(NAME)`. `without` lists the names of flags to take out, and `patch` is a strategic merge patch.",
	}, func(a fields) EditPod {
		action := EditPod{a.Node(), a.Required("pod").Label(), wholeFlags(a), scenario.Each(a.Optional("without").OneOrMore(), scenario.Value.Flag), a.Optional("patch").YAML()}
		if len(action.Flags)+len(action.Without)+len(action.Patch) == 0 {
			a.Failf("editPod needs flags, without or patch")
		}
		return action
	})
}

var wholeFlag = regexp.MustCompile(`^--[a-z0-9][a-z0-9-]*(=\P{Cc}*)?$`)

func wholeFlags(a fields) []string {
	return scenario.Each(a.Optional("flags").OneOrMore(), func(v scenario.Value) string { return v.Matching(wholeFlag, "--name=value, on one line") })
}

type EditPod struct {
	Node, Pod      string
	Flags, Without []string
	Patch          string
}

func (a EditPod) String() string {
	changes := slices.Concat(scenario.Each(a.Flags, scenario.Quote), scenario.Each(a.Without, func(name string) string { return "no --" + name }))
	if a.Patch != "" {
		changes = append(changes, "a patch")
	}
	return fmt.Sprintf("edit the static pod %s on %s by hand: %s", a.Pod, a.Node, strings.Join(changes, ", "))
}

func (a EditPod) edit(manifest string) (string, error) {
	original, err := yaml.YAMLToJSON([]byte(manifest))
	if err == nil && a.Patch != "" {
		var patch []byte
		if patch, err = yaml.YAMLToJSON([]byte(a.Patch)); err == nil {
			original, err = strategicpatch.StrategicMergePatch(original, patch, corev1.Pod{})
		}
	}
	if err != nil {
		return "", err
	}
	pod, err := kubeadm.ReadPod(original)
	if err != nil {
		return "", err
	}
	nameOf := func(word string) string {
		name, _, _ := strings.Cut(word, "=")
		return name
	}
	gone := slices.Concat(scenario.Each(a.Flags, nameOf), scenario.Each(a.Without, func(name string) string { return "--" + name }))
	container := &pod.Spec.Containers[0]
	last := lastWords(container)
	for _, words := range []*[]string{&container.Command, &container.Args} {
		*words = slices.DeleteFunc(*words, func(word string) bool { return slices.Contains(gone, nameOf(word)) })
	}
	*last = append(*last, a.Flags...)
	if before, err := kubeadm.ReadPod([]byte(manifest)); err == nil && sameSpec(before, pod) {
		return "", errors.New("the manifest is already as the edit would leave it")
	}
	edited, err := yaml.Marshal(pod)
	return string(edited), err
}

// sameSpec takes no account of the order of the flags.
func sameSpec(a, b corev1.Pod) bool {
	spec := func(pod *corev1.Pod) string {
		slices.Sort(pod.Spec.Containers[0].Command)
		slices.Sort(pod.Spec.Containers[0].Args)
		return pod.String()
	}
	return spec(a.DeepCopy()) == spec(b.DeepCopy())
}

func (a EditPod) fault(e env) Fault {
	return &podEdit{pod: newPod(e.Cluster, a.Node, a.Pod), edit: a.edit}
}

type podEdit struct {
	*pod
	edit func(manifest string) (string, error)
	file *file
	// replaced is the container that ran before the last change to the file.
	replaced string
}

func (p *podEdit) Inject(ctx context.Context, log io.Writer) error {
	manifest, err := access.ManifestOf(ctx, p.node, p.name)
	if err == nil {
		p.replaced, _, err = p.cluster.LastStarted(ctx, p.node, p.name)
	}
	if err != nil {
		return err
	}
	p.file = rewrite(p.node, manifest, p.edit)
	return p.file.Inject(ctx, log)
}

func (p *podEdit) Heal(ctx context.Context, log io.Writer) error {
	if p.file == nil {
		return nil
	}
	p.replaced, _, _ = p.cluster.LastStarted(ctx, p.node, p.name) // With none, any container is a new one.
	return p.file.Heal(ctx, log)
}

func (p *podEdit) Confirm(ctx context.Context) (string, error) {
	return p.restarted(ctx, p.file.Confirm)
}

func (p *podEdit) ConfirmHealed(ctx context.Context) (string, error) {
	return p.restarted(ctx, p.file.ConfirmHealed)
}

func (p *podEdit) restarted(ctx context.Context, written func(context.Context) (string, error)) (string, error) {
	seen, err := written(ctx)
	if err != nil {
		return "", err
	}
	id, _, err := p.cluster.LastStarted(ctx, p.node, p.name)
	if err == nil && id == p.replaced {
		err = fmt.Errorf("%s still is the container %.12s", p.name, id)
	}
	return fmt.Sprintf("%s, and %s has started anew as %.12s", seen, p.name, id), err
}
