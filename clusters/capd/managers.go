package capd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

var errNoAPI = errors.New("the management cluster did not come up")

func list[T any](ctx context.Context, m *Management, of Ref) ([]T, error) {
	if m.driver == nil {
		return nil, errNoAPI
	}
	data, err := m.driver.List(ctx, of)
	if err != nil {
		return nil, err
	}
	var answer struct{ Items []T }
	err = json.Unmarshal(data, &answer)
	return answer.Items, err
}

func (m *Management) deployment(ctx context.Context, manager string) (*appsv1.Deployment, error) {
	if m.driver == nil {
		return nil, errNoAPI
	}
	all, err := m.driver.Managers(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(d *appsv1.Deployment) bool { return d.Spec.Template.Spec.Containers[0].Name == manager })
	if i < 0 {
		return nil, fmt.Errorf("the manager %s has no Deployment", manager)
	}
	return all[i], nil
}

// readyManager returns a manager's pod once it is ready, is the only one, and is what its Deployment asks for.
func (m *Management) readyManager(ctx context.Context, manager string) (corev1.Pod, error) {
	d, err := m.deployment(ctx, manager)
	if err != nil {
		return corev1.Pod{}, err
	}
	pods, err := list[corev1.Pod](ctx, m, Ref{APIVersion: "v1", Kind: "Pod", Namespace: d.Namespace})
	if err != nil {
		return corev1.Pod{}, err
	}
	s := d.Status
	if s.ObservedGeneration != d.Generation || s.Replicas != 1 || s.UpdatedReplicas != 1 || s.ReadyReplicas != 1 || len(pods) != 1 {
		return corev1.Pod{}, fmt.Errorf("the manager %s has %d pods, %d current and %d ready", manager, len(pods), s.UpdatedReplicas, s.ReadyReplicas)
	}
	return pods[0], nil
}

// ManagerArgs implements clusters.Managed.
func (c *Cluster) ManagerArgs(ctx context.Context, manager string) ([]string, error) {
	pod, err := c.management.readyManager(ctx, manager)
	if err != nil {
		return nil, err
	}
	return pod.Spec.Containers[0].Args, nil
}

// SetManagerArgs implements clusters.Managed.
func (c *Cluster) SetManagerArgs(ctx context.Context, manager string, args []string) error {
	d, err := c.management.deployment(ctx, manager)
	if err != nil {
		return err
	}
	containers := d.Spec.Template.Spec.Containers
	containers[0].Args = args
	encoded, err := json.Marshal(containers)
	if err != nil {
		return err
	}
	patch := fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": %s}}}}`, encoded)
	return c.management.driver.MergePatch(ctx, Ref{"apps/v1", "Deployment", d.Namespace, d.Name}, patch)
}

// Goroutines implements clusters.Managed.
func (c *Cluster) Goroutines(ctx context.Context, manager string, out io.Writer) error {
	pod, err := c.management.readyManager(ctx, manager)
	if err != nil {
		return err
	}
	url := "http://" + net.JoinHostPort(pod.Status.PodIP, profilerPort) + "/debug/pprof/goroutine?debug=2"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: c.Management().Agent().Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the profiler of %s answers %s", manager, response.Status)
	}
	_, err = io.Copy(out, response.Body)
	return err
}
