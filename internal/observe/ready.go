package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

// PodsCurrent returns an error while the API has a pod that is Pending, or one with a container that state does not
// show running. A restored cluster's API starts with those of its snapshot.
func PodsCurrent(ctx context.Context, cluster *access.Cluster, state evidence.State) error {
	pods, err := access.Get[corev1.PodList](ctx, cluster, access.Request{Path: "/api/v1/pods"})
	for _, pod := range pods.Items {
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

// ControllersWork returns an error until the controller manager has started all of its controllers.
func ControllersWork(ctx context.Context, cluster *access.Cluster) error {
	if _, err := access.Get[struct{}](ctx, cluster, access.Request{Path: clusters.ControllersMark}); err != nil {
		return fmt.Errorf("the controllers are not at work: %w", err)
	}
	return nil
}

// DNSWorks asks from each node that has joined.
func DNSWorks(ctx context.Context, cluster *access.Cluster) error {
	var asking errgroup.Group
	for _, node := range clusters.With(cluster, clusters.ControlPlane, clusters.Worker) {
		asking.Go(func() error {
			if _, err := dns(ctx, node); err != nil {
				return fmt.Errorf("on %s, %w", node.Name(), err)
			}
			return nil
		})
	}
	return asking.Wait()
}

// changeGap keeps a burst of changes from setting off a look for each.
const changeGap = 250 * time.Millisecond

// Changes delivers soon after a Node or a pod has changed or an apiserver has come back, until ctx ends.
func Changes(ctx context.Context, cluster *access.Cluster) <-chan struct{} {
	pending, changes := make(chan struct{}, 1), make(chan struct{}, 1)
	signal := func(to chan struct{}) {
		select {
		case to <- struct{}{}:
		default:
		}
	}
	for _, kind := range []string{"nodes", "pods"} {
		go func() {
			// A watch ends with its apiserver, and whoever waits also looks unasked.
			_ = wait.Until(ctx, kind, changeGap, func(ctx context.Context) error {
				err := cluster.API(clusters.Admin(cluster)).Watch(ctx, "/api/v1/"+kind+"?watch=1&resourceVersion=0", func(json.RawMessage) { signal(pending) })
				return errors.Join(err, errors.New("the watch has ended"))
			})
		}()
	}
	go func() {
		_ = wait.Until(ctx, "changes", changeGap, func(context.Context) error {
			select {
			case <-pending:
				signal(changes)
			default:
			}
			return errors.New("more may come")
		})
	}()
	return changes
}
