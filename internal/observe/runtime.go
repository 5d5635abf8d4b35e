package observe

import (
	"context"
	"fmt"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

// runtimeWatch reports the changes between two listings of a node's containers and sandboxes. It polls, because
// containerd before 1.7 has no stream of CRI events. The listings hold what has exited too, so little slips between.
type runtimeWatch struct {
	node       clusters.Node
	runtime    access.Runtime
	sink       func(evidence.Event)
	containers map[string]evidence.ContainerChange
	sandboxes  map[string]evidence.SandboxChange
	down       bool
}

func (w *runtimeWatch) poll(ctx context.Context) {
	bounded, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	err := w.pollSandboxes(bounded)
	if err == nil {
		err = w.pollContainers(bounded)
	}
	if err != nil && !w.down && ctx.Err() == nil {
		w.sink(failed(w.event(time.Now(), ""), err))
	}
	w.down = err != nil
}

func (w *runtimeWatch) event(at time.Time, message string) evidence.Event {
	return evidence.Event{Time: at.UTC(), Source: evidence.FromCRI, Node: w.node.Name(), Message: message}
}

func (w *runtimeWatch) pollSandboxes(ctx context.Context) error {
	list, err := w.runtime.ListPodSandbox(ctx, &cri.ListPodSandboxRequest{})
	if err != nil {
		return err
	}
	report := func(at time.Time, change evidence.SandboxChange, ready bool, verb string) {
		change.Ready = ready
		event := w.event(at, fmt.Sprintf("sandbox %.12s of %s %s", change.ID, change.Pod, verb))
		event.Sandbox = &change
		w.sink(event)
	}
	now := map[string]evidence.SandboxChange{}
	for _, sandbox := range list.Items {
		meta := sandbox.GetMetadata()
		change := evidence.SandboxChange{ID: sandbox.Id, Pod: meta.GetNamespace() + "/" + meta.GetName(), Ready: sandbox.State == cri.PodSandboxState_SANDBOX_READY}
		now[change.ID] = change
		// One that is still being set up is listed as not ready too.
		if change.Ready && !w.sandboxes[change.ID].Ready {
			report(time.Unix(0, sandbox.CreatedAt), change, true, "was made")
		}
	}
	for id, then := range w.sandboxes {
		if then.Ready && !now[id].Ready {
			report(time.Now(), then, false, "has stopped")
		}
	}
	w.sandboxes = now
	return nil
}

func (w *runtimeWatch) pollContainers(ctx context.Context) error {
	list, err := w.runtime.ListContainers(ctx, &cri.ListContainersRequest{})
	if err != nil {
		return err
	}
	report := func(at time.Time, change evidence.ContainerChange, verb string) {
		event := w.event(at, fmt.Sprintf("%s %.12s of %s %s", change.Name, change.ID, change.Pod, verb))
		event.Container = &change
		w.sink(event)
	}
	now := map[string]evidence.ContainerChange{}
	for _, c := range list.Containers {
		exited := c.State == cri.ContainerState_CONTAINER_EXITED
		change, known := w.containers[c.Id]
		if known {
			now[c.Id] = change
		}
		if c.State != cri.ContainerState_CONTAINER_RUNNING && !exited || known && exited == (change.ExitCode != nil) {
			continue
		}
		answer, err := w.runtime.ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: c.Id})
		if err != nil {
			// It has just been removed, or else the next poll asks again.
			continue
		}
		if !known {
			change = evidence.ContainerChange{
				ID: c.Id, Name: c.GetMetadata().GetName(), Sandbox: c.PodSandboxId, Pod: c.Labels[access.NamespaceLabel] + "/" + c.Labels[access.PodLabel],
			}
			report(time.Unix(0, max(answer.Status.StartedAt, c.CreatedAt)), change, "started from "+answer.Status.GetImage().GetImage())
		}
		if exited {
			change.ExitCode = new(int(answer.Status.ExitCode))
			report(time.Unix(0, answer.Status.FinishedAt), change, fmt.Sprintf("exited with %d", *change.ExitCode))
		}
		now[c.Id] = change
	}
	for id, then := range w.containers {
		if _, listed := now[id]; !listed && then.ExitCode == nil {
			then.ExitCode = new(unknownExit)
			report(time.Now(), then, "was removed before its exit code was read")
		}
	}
	w.containers = now
	return nil
}

const unknownExit = -1
