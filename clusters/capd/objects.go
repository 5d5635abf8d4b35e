package capd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

const controlPlaneLabel = "cluster.x-k8s.io/control-plane"

// object has the fields that relapse reads of a KubeadmControlPlane, a MachineDeployment and a Machine, in either API version.
type object struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Version           string
		Replicas          int
		InfrastructureRef struct{ Kind, Name string }
		Template          struct{ Spec struct{ Version string } }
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

func (o object) pool() evidence.Pool {
	return evidence.Pool{
		Version: cmp.Or(o.Spec.Version, o.Spec.Template.Spec.Version), Replicas: o.Spec.Replicas, Paused: metav1.HasAnnotation(o.Metadata, pausedAnnotation),
		Current: max(o.Status.UpdatedReplicas, o.Status.UpToDateReplicas), Ready: o.Status.ReadyReplicas,
		Stale: o.Status.ObservedGeneration != o.Metadata.Generation, Conditions: o.Status.Conditions,
	}
}

func (c *Cluster) ref(group, kind, name string) *unstructured.Unstructured {
	return ref(group+"cluster.x-k8s.io/"+c.dialect().Version, kind, c.Name, name)
}

func (c *Cluster) kcp() *unstructured.Unstructured {
	return c.ref("controlplane.", "KubeadmControlPlane", c.Name)
}

func (c *Cluster) machineDeployment() *unstructured.Unstructured {
	return c.ref("", "MachineDeployment", c.Name+"-md")
}

// list has the oldest first.
func (c *Cluster) list(ctx context.Context, like *unstructured.Unstructured) (found []object, err error) {
	listed, err := c.api.list(ctx, like)
	data, encodeErr := json.Marshal(listed)
	err = errors.Join(err, encodeErr, json.Unmarshal(data, &found))
	slices.SortFunc(found, func(a, b object) int { return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp.Time) })
	return found, err
}

func (c *Cluster) pool(ctx context.Context, owner *unstructured.Unstructured) (evidence.Pool, error) {
	found, err := c.list(ctx, owner)
	if err != nil || len(found) == 0 {
		return evidence.Pool{}, cmp.Or(err, errors.New("there is no "+owner.GetKind()))
	}
	return found[0].pool(), nil
}

func (c *Cluster) ControlPlane(ctx context.Context) (seen evidence.ControlPlane, err error) {
	if seen.Pool, err = c.pool(ctx, c.kcp()); err != nil {
		return seen, err
	}
	if c.hasWorkers() {
		workers, err := c.pool(ctx, c.machineDeployment())
		if seen.Workers = &workers; err != nil {
			return seen, err
		}
	}
	machines, err := c.list(ctx, c.ref("", "Machine", ""))
	for _, m := range machines {
		if metav1.HasLabel(m.Metadata, controlPlaneLabel) {
			seen.Machines = append(seen.Machines, c.machine(m, clusters.ControlPlane))
		} else if seen.Workers != nil {
			seen.Workers.Machines = append(seen.Workers.Machines, c.machine(m, clusters.Worker))
		}
	}
	return seen, err
}

func (c *Cluster) machine(m object, role clusters.Role) evidence.Machine {
	machine := evidence.Machine{
		Name: m.Metadata.Name, Object: m.Metadata.Name, Version: m.Spec.Version, Phase: m.Status.Phase,
		Deleting: m.Metadata.DeletionTimestamp != nil, Conditions: m.Status.Conditions,
	}
	if node := c.claim(machine.Object, role); node != nil {
		machine.Name = node.Name()
	}
	for key := range m.Metadata.Annotations {
		if phase, ok := strings.CutSuffix(key, hookAnnotation); ok {
			machine.Hooks = append(machine.Hooks, phase)
		}
	}
	slices.Sort(machine.Hooks)
	return machine
}

func (c *Cluster) Objects(ctx context.Context) (text []byte, err error) {
	if c.api.Client == nil {
		return nil, errors.New("the management cluster did not come up")
	}
	var definitions apiextensionsv1.CustomResourceDefinitionList
	err = c.api.List(ctx, &definitions, ofProviders)
	slices.SortFunc(definitions.Items, func(a, b apiextensionsv1.CustomResourceDefinition) int {
		return strings.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind)
	})
	for _, definition := range definitions.Items {
		// The API takes no definition without a stored version, and that one needs no webhook to convert it.
		stored, _ := apihelpers.GetCRDStorageVersion(&definition)
		objects, err := c.api.list(ctx, ref(definition.Spec.Group+"/"+stored, definition.Spec.Names.Kind, c.Name, ""))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			object.SetManagedFields(nil)
			document, _ := yaml.Marshal(&object) // It was decoded from JSON.
			text = fmt.Appendf(text, "---\n%s", document)
		}
	}
	return text, err
}
