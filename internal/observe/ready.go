package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

// Ready returns an error until a new or restored cluster is fit for an arm.
func Ready(ctx context.Context, cluster *access.Cluster) error {
	state := Glance(ctx, cluster)
	if _, err := verdict.Settled(state); err != nil {
		return err
	}
	// A fault that cuts a kubelet off would leave a pod as the API has it, and kubectl forwards no port to a Pending one.
	if err := podsCurrent(ctx, cluster, state); err != nil {
		return err
	}
	if _, err := cluster.Kube.CoreV1().RESTClient().Get().AbsPath(clusters.ControllersMark).DoRaw(ctx); err != nil {
		return fmt.Errorf("the controllers are not at work: %w", err)
	}
	var asking errgroup.Group
	for _, node := range clusters.With(cluster, clusters.ControlPlane, clusters.Worker) {
		asking.Go(func() error {
			_, err := dns(ctx, cluster, node)
			return err
		})
	}
	return asking.Wait()
}

// podsCurrent returns an error while the API has a pod that is Pending, or one with a container that state does not
// show running. A restored cluster's API starts with those of its snapshot.
func podsCurrent(ctx context.Context, cluster *access.Cluster, state evidence.State) error {
	listed, err := pods(ctx, cluster)
	for _, pod := range listed {
		if pod.Status.Phase == corev1.PodPending {
			return fmt.Errorf("the pod %s is still Pending", pod.Name)
		}
		for _, status := range pod.Status.ContainerStatuses {
			runs := func(node evidence.Node) bool {
				return slices.ContainsFunc(node.Containers.Value, func(c evidence.Container) bool { return strings.HasSuffix(status.ContainerID, c.ID) })
			}
			if !slices.ContainsFunc(state.Nodes, runs) {
				return fmt.Errorf("the API does not have the running container of %s yet", pod.Name)
			}
		}
	}
	return err
}

// changeGap keeps a burst of changes from setting off a look for each.
const changeGap = 250 * time.Millisecond

// Changes delivers soon after a Node or a pod has changed or an apiserver has come back, until ctx ends.
func Changes(ctx context.Context, cluster *access.Cluster) <-chan struct{} {
	var pending atomic.Bool
	changes := make(chan struct{}, 1)
	// A watch ends with its apiserver, and whoever waits also looks unasked.
	go wait.Every(ctx, changeGap, func() {
		follow(ctx, cluster.API(clusters.Admin(cluster)).CoreV1().Nodes().Watch, func(*corev1.Node) { pending.Store(true) })
	})
	go wait.Every(ctx, changeGap, func() {
		follow(ctx, cluster.API(clusters.Admin(cluster)).CoreV1().Pods("").Watch, func(*corev1.Pod) { pending.Store(true) })
	})
	go wait.Every(ctx, changeGap, func() {
		if pending.Swap(false) && len(changes) == 0 {
			changes <- struct{}{}
		}
	})
	return changes
}

// follow passes on what there is and then each change, until the watch ends. The observers tell of an apiserver that
// does not answer.
func follow[T any](ctx context.Context, start func(context.Context, metav1.ListOptions) (watch.Interface, error), changed func(T)) {
	events, err := start(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if object, is := event.Object.(T); is {
			changed(object)
		}
	}
}

const (
	// LookInterval is for what the API's watches do not show, such as a container or DNS.
	LookInterval = 2 * time.Second
	// RestLimit is long because controllers that lost their leases come back only after a crash back-off.
	RestLimit = 5 * time.Minute
)

// AwaitChange looks whenever a Node or a pod changes, and at each interval.
func AwaitChange(ctx context.Context, cluster *access.Cluster, what string, interval time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return wait.Woken(ctx, what, interval, Changes(ctx, cluster), check)
}

// AwaitSettled waits until every look for the length of quiet has shown the same settled control plane,
// and returns its fingerprint.
func AwaitSettled(ctx context.Context, cluster *access.Cluster, quiet time.Duration) (last string, err error) {
	var since time.Time
	err = AwaitChange(ctx, cluster, "the control plane to settle", LookInterval, func(ctx context.Context) error {
		state := Glance(ctx, cluster)
		fingerprint, err := verdict.Settled(state)
		if err != nil || fingerprint != last {
			last, since = fingerprint, state.Time
		}
		if calm := state.Time.Sub(since); err == nil && calm < quiet {
			return wait.NotBefore(since.Add(quiet), fmt.Errorf("it has been unchanged for only %s of %s", calm.Round(time.Second), quiet))
		}
		return err
	})
	return last, err
}
