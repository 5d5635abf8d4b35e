package capd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/release"
)

const (
	pausedAnnotation = "cluster.x-k8s.io/paused"
	// hookAnnotation follows the name of a phase.
	hookAnnotation = ".delete.hook.machine.cluster.x-k8s.io/relapse"
)

func (c *Cluster) add(ctx context.Context, v values, template string) error {
	manifests, err := v.render(template)
	if err != nil {
		return err
	}
	return c.api.create(ctx, manifests)
}

// Rollout makes the release's machine template only now. clusterctl would not move one that nothing refers to.
func (c *Cluster) Rollout(ctx context.Context, to release.Version) error {
	if err := c.add(ctx, c.values(to), "machineTemplate"); err != nil {
		return err
	}
	template := fmt.Sprintf(`{"infrastructureRef": {"name": %q}}`, to.Name())
	if c.dialect().Dev {
		template = `{"spec": ` + template + `}`
	}
	// A tag that has been given would otherwise stay.
	etcd := ""
	if c.Versions["etcd"] != "" {
		_, tag, _ := strings.Cut(setup.ImagesOf(c.software.Releases[to].Components)["etcd"], ":")
		etcd = fmt.Sprintf(`, "kubeadmConfigSpec": {"clusterConfiguration": {"etcd": {"local": {"imageTag": %q}}}}`, tag)
	}
	return c.api.patch(ctx, c.kcp(), fmt.Sprintf(`{"spec": {"version": %q, "machineTemplate": %s%s}}`, to, template, etcd))
}

func (c *Cluster) RolloutWorkers(ctx context.Context, to release.Version) error {
	return c.api.patch(ctx, c.machineDeployment(), fmt.Sprintf(`{"spec": {"template": {"spec": {"version": %q, "infrastructureRef": {"name": %q}}}}}`, to, to.Name()))
}

func (c *Cluster) Scale(ctx context.Context, of clusters.Role, replicas int) error {
	owner := c.kcp()
	if of == clusters.Worker {
		owner = c.machineDeployment()
	}
	return c.api.patch(ctx, owner, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (c *Cluster) AddHealthCheck(ctx context.Context, check clusters.HealthCheck) error {
	v := c.values(c.Kubernetes)
	v.Check = check
	return c.add(ctx, v, "healthCheck")
}

func (c *Cluster) machineOf(ctx context.Context, node clusters.Node) (object, error) {
	machines, err := c.list(ctx, c.ref("", "Machine", ""))
	i := slices.IndexFunc(machines, func(m object) bool { return m.Metadata.Name == node.Hostname() })
	if i < 0 {
		return object{}, cmp.Or(err, fmt.Errorf("%s has no Machine", node.Name()))
	}
	return machines[i], nil
}

func (c *Cluster) DeleteMachine(ctx context.Context, node clusters.Node) error {
	machine, err := c.machineOf(ctx, node)
	if err != nil {
		return err
	}
	return write(ctx, func(ctx context.Context) error {
		return client.IgnoreNotFound(c.api.Delete(ctx, c.ref("", "Machine", machine.Metadata.Name)))
	})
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
	machine, err := c.machineOf(ctx, node)
	if err != nil {
		return err
	}
	infrastructure := machine.Spec.InfrastructureRef
	return c.annotate(ctx, c.ref("infrastructure.", infrastructure.Kind, infrastructure.Name), pausedAnnotation, paused)
}

func (c *Cluster) SetHook(ctx context.Context, node clusters.Node, phase string, on bool) error {
	if node.Hostname() == "" {
		return fmt.Errorf("%s has no Machine", node.Name())
	}
	return c.annotate(ctx, c.ref("", "Machine", node.Hostname()), phase+hookAnnotation, on)
}
