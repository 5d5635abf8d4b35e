package capd

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

func (c *Cluster) ref(group, kind, name string) *unstructured.Unstructured {
	return ref(group+"cluster.x-k8s.io/"+c.dialect().Version, kind, c.Name, name)
}

func (c *Cluster) kcp() *unstructured.Unstructured {
	return c.ref("controlplane.", "KubeadmControlPlane", c.Name)
}

// list has the oldest first.
func (c *Cluster) list(ctx context.Context, like *unstructured.Unstructured) (found []object, err error) {
	listed, err := c.api.list(ctx, like)
	data, encodeErr := json.Marshal(listed)
	err = errors.Join(err, encodeErr, json.Unmarshal(data, &found))
	slices.SortFunc(found, func(a, b object) int { return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp.Time) })
	return found, err
}

func (c *Cluster) ControlPlane(ctx context.Context) (evidence.ControlPlane, error) {
	found, err := c.list(ctx, c.kcp())
	if err != nil || len(found) == 0 {
		return evidence.ControlPlane{}, cmp.Or(err, errors.New("there is no KubeadmControlPlane"))
	}
	kcp := found[0]
	seen := evidence.ControlPlane{
		Version: kcp.Spec.Version, Replicas: kcp.Spec.Replicas, Paused: metav1.HasAnnotation(kcp.Metadata, pausedAnnotation),
		Current: max(kcp.Status.UpdatedReplicas, kcp.Status.UpToDateReplicas), Ready: kcp.Status.ReadyReplicas,
		Stale: kcp.Status.ObservedGeneration != kcp.Metadata.Generation, Conditions: kcp.Status.Conditions,
	}
	machines, err := c.list(ctx, c.ref("", "Machine", ""))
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

func (c *Cluster) Rollout(ctx context.Context, to release.Version) error {
	template := fmt.Sprintf(`{"infrastructureRef": {"name": %q}}`, to.Name())
	if c.dialect().Dev {
		template = `{"spec": ` + template + `}`
	}
	return c.api.patch(ctx, c.kcp(), fmt.Sprintf(`{"spec": {"version": %q, "machineTemplate": %s}}`, to, template))
}

func (c *Cluster) Scale(ctx context.Context, replicas int) error {
	return c.api.patch(ctx, c.kcp(), fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (c *Cluster) annotate(ctx context.Context, object client.Object, key string, set bool) error {
	value := "null"
	if set {
		value = `"true"`
	}
	return c.api.patch(ctx, object, fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, key, value))
}

func (c *Cluster) SetPaused(ctx context.Context, node clusters.Node, paused bool) error {
	if node == nil {
		return c.annotate(ctx, c.kcp(), pausedAnnotation, paused)
	}
	machines, err := c.list(ctx, c.ref("", "Machine", ""))
	i := slices.IndexFunc(machines, func(m object) bool { return m.Metadata.Name == node.Hostname() })
	if i < 0 {
		return cmp.Or(err, fmt.Errorf("%s has no Machine", node.Name()))
	}
	infrastructure := machines[i].Spec.InfrastructureRef
	return c.annotate(ctx, c.ref("infrastructure.", infrastructure.Kind, infrastructure.Name), pausedAnnotation, paused)
}

func (c *Cluster) SetHook(ctx context.Context, node clusters.Node, phase string, on bool) error {
	if node.Hostname() == "" {
		return fmt.Errorf("%s has no Machine", node.Name())
	}
	return c.annotate(ctx, c.ref("", "Machine", node.Hostname()), phase+hookAnnotation, on)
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

//go:embed cluster.yaml.tmpl
var clusterText string

var clusterTemplate = template.Must(template.New("cluster").Parse(clusterText))

// dialect is how a release wants its objects written.
type dialect struct {
	Version string
	// Dev is true of v1beta2, with which relapse uses CAPD's Dev kinds. Prefix begins their names.
	Dev    bool
	Prefix string
}

// v1beta2Minor is the first release line that has that API version.
const v1beta2Minor = 11

func (c *Cluster) dialect() dialect {
	if c.ClusterAPI.AtLeast(v1beta2Minor) {
		return dialect{"v1beta2", true, "Dev"}
	}
	return dialect{"v1beta1", false, "Docker"}
}

func (c *Cluster) manifests() ([]byte, error) {
	pods, services := c.management.Network.Subnets()
	var out bytes.Buffer
	err := clusterTemplate.Execute(&out, struct {
		*Cluster
		dialect
		Pods, Services, PatchDir string
	}{c, c.dialect(), pods, services, clusters.Patches})
	return out.Bytes(), err
}

// patches carry the settings that Cluster API has no field for. Their names put them ahead of the scenario's own.
func (c *Cluster) patches() map[string]string {
	kubelet := c.KubeletSettings() + "failCgroupV1: false\nimageGCHighThresholdPercent: 100\n"
	patches := map[string]string{"kubeletconfiguration-relapse+merge.yaml": kubelet}
	if c.RequestTimeout > 0 {
		patches["kube-apiserver-relapse+json.yaml"] = fmt.Sprintf("[{op: add, path: /spec/containers/0/command/-, value: --request-timeout=%s}]\n", c.RequestTimeout)
	}
	maps.Copy(patches, c.Patches)
	return patches
}
