package capd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// startManagement starts the managers on the management node.
func (c *Cluster) startManagement(ctx context.Context) (err error) {
	node := c.management.Nodes()[0]
	if c.api, err = apiOn(ctx, node); err != nil {
		return err
	}
	c.closeManagementGate = c.gate.serve(node, wait.Slowdown(ctx))
	if err := c.masquerade(ctx, node); err != nil {
		return err
	}
	return c.startManagers(ctx, settings{})
}

const masqueradeUnit = `[Service]
Type=oneshot
ExecStart=iptables --wait --table nat --append POSTROUTING --source %s --destination %s --jump MASQUERADE

[Install]
WantedBy=multi-user.target
`

// masquerade lets the pods of a node reach the balancer, which has no route back to them.
func (c *Cluster) masquerade(ctx context.Context, node clusters.Node) error {
	const unit = "relapse-masquerade.service"
	subnets, _ := c.network.Subnets()
	pods, _, _ := strings.Cut(subnets, ",")
	if err := clusters.WriteText(ctx, clusters.Quick(node), "/etc/systemd/system/"+unit, fmt.Sprintf(masqueradeUnit, pods, c.balancer.Addresses()[0])); err != nil {
		return err
	}
	return clusters.Run(ctx, node, nil, []string{"systemctl", "enable", "--now", "--no-reload", unit})
}

// startManagers adds the scenario's timers to the settings.
func (c *Cluster) startManagers(ctx context.Context, with settings) error {
	with.resync, with.etcdDial = c.Resync, c.EtcdDial
	deployments, err := deploymentsOf(c.software.Managers, with)
	if err := cmp.Or(err, c.api.create(ctx, deployments)); err != nil {
		return err
	}
	return wait.Until(ctx, "the managers", 500*time.Millisecond, func(ctx context.Context) error {
		for _, name := range release.Managers() {
			if _, err := c.ManagerArgs(ctx, name); err != nil {
				return err
			}
		}
		return nil
	})
}

// removeManagers leaves no lease that their successors would wait out, and no Event.
func (c *Cluster) removeManagers(ctx context.Context) error {
	var all appsv1.DeploymentList
	err := c.api.List(ctx, &all, ofProviders)
	for _, d := range all.Items {
		err = errors.Join(err, c.api.Delete(ctx, &d))
	}
	if err != nil {
		return err
	}
	return wait.Until(ctx, "the managers to stop", 500*time.Millisecond, func(ctx context.Context) (err error) {
		for _, d := range all.Items {
			var pods corev1.PodList
			in := client.InNamespace(d.Namespace)
			if err := c.api.List(ctx, &pods, in); err != nil || len(pods.Items) > 0 {
				return cmp.Or(err, fmt.Errorf("%s still has a pod", d.Name))
			}
			err = errors.Join(err, c.api.DeleteAllOf(ctx, &coordinationv1.Lease{}, in), c.api.DeleteAllOf(ctx, &corev1.Event{}, in))
		}
		return errors.Join(err, c.api.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace(c.Name)))
	})
}

// deployment returns a manager's, and its pods.
func (c *Cluster) deployment(ctx context.Context, manager string) (*appsv1.Deployment, []corev1.Pod, error) {
	var all appsv1.DeploymentList
	err := c.api.List(ctx, &all, ofProviders)
	for _, d := range all.Items {
		if d.Spec.Template.Spec.Containers[0].Name == manager {
			var pods corev1.PodList
			err := c.api.List(ctx, &pods, client.InNamespace(d.Namespace))
			return &d, pods.Items, err
		}
	}
	return nil, nil, cmp.Or(err, fmt.Errorf("the manager %s has no Deployment", manager))
}

func (c *Cluster) ManagerArgs(ctx context.Context, manager string) ([]string, error) {
	d, pods, err := c.deployment(ctx, manager)
	if err != nil {
		return nil, err
	}
	s, want := d.Status, ptr.Deref(d.Spec.Replicas, 1)
	if s.ObservedGeneration != d.Generation || s.Replicas != want || s.UpdatedReplicas != want || s.ReadyReplicas != want || len(pods) != int(want) {
		return nil, fmt.Errorf("the manager %s has %d pods, %d current and %d ready", manager, len(pods), s.UpdatedReplicas, s.ReadyReplicas)
	}
	return pods[0].Spec.Containers[0].Args, nil
}

func (c *Cluster) SetManagerArgs(ctx context.Context, manager string, args []string) error {
	d, _, err := c.deployment(ctx, manager)
	if err != nil {
		return err
	}
	before := d.DeepCopy()
	d.Spec.Template.Spec.Containers[0].Args = args
	return c.api.Patch(ctx, d, client.MergeFrom(before))
}

func (c *Cluster) ManagerPod(ctx context.Context, manager string) (none clusters.Pod, _ error) {
	_, pods, err := c.deployment(ctx, manager)
	if err != nil {
		return none, err
	}
	if c.SelfHosted {
		var lease coordinationv1.Lease
		namespace, name := release.ManagerLease(manager)
		if err := c.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &lease); err != nil {
			return none, err
		}
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			return !strings.HasPrefix(ptr.Deref(lease.Spec.HolderIdentity, ""), pod.Name+"_")
		})
	}
	for _, node := range clusters.All(c) {
		if len(pods) == 1 && pods[0].Status.PodIP != "" && node.Hostname() == pods[0].Spec.NodeName {
			return clusters.Pod{Node: node, Name: pods[0].Name, Address: pods[0].Status.PodIP}, nil
		}
	}
	return none, fmt.Errorf("no pod of the manager %s is at work", manager)
}

func (c *Cluster) Goroutines(ctx context.Context, manager string) ([]byte, error) {
	pod, err := c.ManagerPod(ctx, manager)
	if err != nil {
		return nil, err
	}
	return access.Fetch(ctx, pod.Node, nil, net.JoinHostPort(pod.Address, profilerPort), "http://localhost/debug/pprof/goroutine?debug=2")
}
