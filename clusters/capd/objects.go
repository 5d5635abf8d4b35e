package capd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
)

const (
	pausedAnnotation = "cluster.x-k8s.io/paused"
	// hookAnnotation follows the name of a phase.
	hookAnnotation = ".delete.hook.machine.cluster.x-k8s.io/relapse"
)

// object has the fields that relapse reads of a KubeadmControlPlane and a Machine, in either API version.
type object struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Version           string
		Replicas          int
		InfrastructureRef struct{ Kind, Name string }
	}
	Status struct {
		ObservedGeneration int64
		Phase              string
		ReadyReplicas      int
		// v1beta2 has renamed the first of these to the second.
		UpdatedReplicas, UpToDateReplicas int
		Conditions                        []evidence.Condition
	}
}

func (c *Cluster) ref(group, kind, name string) Ref {
	return Ref{APIVersion: group + "cluster.x-k8s.io/" + c.dialect().Version, Kind: kind, Namespace: c.Name, Name: name}
}

func (c *Cluster) kcp() Ref { return c.ref("controlplane.", "KubeadmControlPlane", c.Name) }

func (c *Cluster) machines(ctx context.Context) ([]object, error) {
	machines, err := list[object](ctx, c.management, c.ref("", "Machine", ""))
	slices.SortFunc(machines, func(a, b object) int {
		return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp.Time)
	})
	return machines, err
}

// ControlPlane implements clusters.Managed.
func (c *Cluster) ControlPlane(ctx context.Context) (evidence.ControlPlane, error) {
	found, err := list[object](ctx, c.management, c.kcp())
	if err != nil || len(found) == 0 {
		return evidence.ControlPlane{}, cmp.Or(err, errors.New("there is no KubeadmControlPlane"))
	}
	kcp := found[0]
	seen := evidence.ControlPlane{
		Version: kcp.Spec.Version, Replicas: kcp.Spec.Replicas, Paused: metav1.HasAnnotation(kcp.Metadata, pausedAnnotation),
		Current: max(kcp.Status.UpdatedReplicas, kcp.Status.UpToDateReplicas), Ready: kcp.Status.ReadyReplicas,
		Stale: kcp.Status.ObservedGeneration != kcp.Metadata.Generation, Conditions: kcp.Status.Conditions,
	}
	machines, err := c.machines(ctx)
	for _, m := range machines {
		machine := evidence.Machine{
			Name: m.Metadata.Name, Object: m.Metadata.Name, Version: m.Spec.Version, Phase: m.Status.Phase,
			Deleting: m.Metadata.DeletionTimestamp != nil, Conditions: m.Status.Conditions,
		}
		if node := c.claim(machine.Object); node != nil {
			machine.Name = node.Name()
		}
		for key := range m.Metadata.Annotations {
			if phase, ok := strings.CutSuffix(key, hookAnnotation); ok {
				machine.Hooks = append(machine.Hooks, phase)
			}
		}
		slices.Sort(machine.Hooks)
		seen.Machines = append(seen.Machines, machine)
	}
	return seen, err
}

// Rollout implements clusters.Managed.
func (c *Cluster) Rollout(ctx context.Context, to release.Version) error {
	template := fmt.Sprintf(`{"infrastructureRef": {"name": %q}}`, to)
	if c.dialect().Dev {
		template = `{"spec": ` + template + `}`
	}
	return c.management.driver.MergePatch(ctx, c.kcp(), fmt.Sprintf(`{"spec": {"version": %q, "machineTemplate": %s}}`, to, template))
}

// Scale implements clusters.Managed.
func (c *Cluster) Scale(ctx context.Context, replicas int) error {
	return c.management.driver.MergePatch(ctx, c.kcp(), fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (c *Cluster) annotate(ctx context.Context, object Ref, key string, set bool) error {
	value := "null"
	if set {
		value = `"true"`
	}
	return c.management.driver.MergePatch(ctx, object, fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, key, value))
}

func (c *Cluster) machineOf(ctx context.Context, node clusters.Node) (object, error) {
	machines, err := c.machines(ctx)
	i := slices.IndexFunc(machines, func(m object) bool { return m.Metadata.Name == node.Hostname() })
	if i < 0 {
		return object{}, cmp.Or(err, fmt.Errorf("%s has no Machine", node.Name()))
	}
	return machines[i], nil
}

// SetPaused implements clusters.Managed.
func (c *Cluster) SetPaused(ctx context.Context, node clusters.Node, paused bool) error {
	if node == nil {
		return c.annotate(ctx, c.kcp(), pausedAnnotation, paused)
	}
	machine, err := c.machineOf(ctx, node)
	if err != nil {
		return err
	}
	infrastructure := machine.Spec.InfrastructureRef
	return c.annotate(ctx, c.ref("infrastructure.", infrastructure.Kind, infrastructure.Name), pausedAnnotation, paused)
}

// SetHook implements clusters.Managed.
func (c *Cluster) SetHook(ctx context.Context, node clusters.Node, phase string, on bool) error {
	if node.Hostname() == "" {
		return fmt.Errorf("%s has no Machine", node.Name())
	}
	return c.annotate(ctx, c.ref("", "Machine", node.Hostname()), phase+hookAnnotation, on)
}

// Objects implements clusters.Managed.
func (c *Cluster) Objects(ctx context.Context, out io.Writer) error {
	if c.management.driver == nil {
		return errNoAPI
	}
	objects, err := c.management.driver.Objects(ctx, c.Name)
	if err != nil {
		return err
	}
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(strings.Compare(a.GetKind(), b.GetKind()), strings.Compare(a.GetName(), b.GetName()))
	})
	for _, object := range objects {
		object.SetManagedFields(nil)
		text, err := yaml.Marshal(object)
		if err == nil {
			_, err = fmt.Fprintf(out, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
