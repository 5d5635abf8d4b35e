package capd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// startManagement starts the cluster of the managers. Its snapshot has all but them, which so never have a past.
func (c *Cluster) startManagement(ctx context.Context, hooks clusters.Hooks) (time.Time, error) {
	install, err := newInstallation(c.software.Managers)
	if err != nil {
		return time.Time{}, err
	}
	return c.management.Start(ctx, clusters.Hooks{
		Phase: func(what, _ string, work func(io.Writer) error) error {
			return hooks.Phase(what+" for Cluster API "+c.ClusterAPI.String(), "management", work)
		},
		Tell: hooks.Tell,
		Settle: func(ctx context.Context) error {
			// Nothing here looks a name up.
			return c.install(ctx, nil, clusters.Kubectl("--namespace=kube-system", "scale", "deployment/coredns", "--replicas=0"), install.objects)
		},
		Accept: func(ctx context.Context) error {
			return hooks.Phase("start its managers", "managers", func(log io.Writer) error { return c.startManagers(ctx, log, install.deployments) })
		},
	})
}

// install runs a command on the management node, and then applies objects.
func (c *Cluster) install(ctx context.Context, log io.Writer, first []string, objects []byte) error {
	config, err := access.AdminConfig(ctx, c.Management())
	if err := errors.Join(err, clusters.Run(ctx, c.Management(), log, first)); err != nil {
		return err
	}
	if c.api, err = openAPI(config); err != nil {
		return err
	}
	if err := c.api.apply(ctx, objects); err != nil {
		return fmt.Errorf("installing Cluster API %s: %w", c.ClusterAPI, err)
	}
	return nil
}

func (c *Cluster) startManagers(ctx context.Context, log io.Writer, deployments []byte) error {
	c.gate.serve(c.Management(), wait.Slowdown(ctx))
	// The balancer has no route to pods.
	pods, _ := c.management.Network.Subnets()
	if err := c.install(ctx, log, []string{"iptables", "--wait", "-t", "nat", "-A", "POSTROUTING", "-s", pods, "!", "-d", pods, "-j", "MASQUERADE"}, deployments); err != nil {
		return err
	}
	return wait.Until(ctx, "the managers", 500*time.Millisecond, func(ctx context.Context) error {
		for _, name := range release.Managers() {
			if _, err := c.readyManager(ctx, name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Cluster) deployment(ctx context.Context, manager string) (*appsv1.Deployment, error) {
	var all appsv1.DeploymentList
	err := c.api.List(ctx, &all, ofProviders)
	for _, d := range all.Items {
		if d.Spec.Template.Spec.Containers[0].Name == manager {
			return &d, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("the manager %s has no Deployment", manager))
}

// readyManager returns a manager's pod once it is ready, is the only one, and is what its Deployment asks for.
func (c *Cluster) readyManager(ctx context.Context, manager string) (*corev1.Pod, error) {
	d, err := c.deployment(ctx, manager)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = c.api.List(ctx, &pods, client.InNamespace(d.Namespace))
	if s := d.Status; s.ObservedGeneration != d.Generation || s.Replicas != 1 || s.UpdatedReplicas != 1 || s.ReadyReplicas != 1 || len(pods.Items) != 1 {
		return nil, cmp.Or(err, fmt.Errorf("the manager %s has %d pods, %d current and %d ready", manager, len(pods.Items), s.UpdatedReplicas, s.ReadyReplicas))
	}
	return &pods.Items[0], nil
}

func (c *Cluster) ManagerArgs(ctx context.Context, manager string) ([]string, error) {
	pod, err := c.readyManager(ctx, manager)
	if err != nil {
		return nil, err
	}
	return pod.Spec.Containers[0].Args, nil
}

func (c *Cluster) SetManagerArgs(ctx context.Context, manager string, args []string) error {
	d, err := c.deployment(ctx, manager)
	if err != nil {
		return err
	}
	before := d.DeepCopy()
	d.Spec.Template.Spec.Containers[0].Args = args
	return c.api.Patch(ctx, d, client.MergeFrom(before))
}

func (c *Cluster) Goroutines(ctx context.Context, manager string) ([]byte, error) {
	pod, err := c.readyManager(ctx, manager)
	if err != nil {
		return nil, err
	}
	return access.Fetch(ctx, c.Management(), nil, net.JoinHostPort(pod.Status.PodIP, profilerPort), "http://localhost/debug/pprof/goroutine?debug=2")
}
