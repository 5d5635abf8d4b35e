package access

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/manifests"
)

// The labels by which the kubelet ties a container to its pod.
const (
	PodLabel       = "io.kubernetes.pod.name"
	NamespaceLabel = "io.kubernetes.pod.namespace"
	PodUIDLabel    = "io.kubernetes.pod.uid"
)

// Runtime is a node's container runtime.
type Runtime struct {
	cri.RuntimeServiceClient
	cri.ImageServiceClient
}

// Runtime returns the CRI services of a node.
func (c *Cluster) Runtime(node clusters.Node) Runtime {
	conn := c.runtimes[node.Name()]
	return Runtime{cri.NewRuntimeServiceClient(conn), cri.NewImageServiceClient(conn)}
}

// Running lists the running containers that have these labels.
func (r Runtime) Running(ctx context.Context, labels map[string]string) ([]*cri.Container, error) {
	list, err := r.ListContainers(ctx, &cri.ListContainersRequest{Filter: &cri.ContainerFilter{
		State: &cri.ContainerStateValue{State: cri.ContainerState_CONTAINER_RUNNING}, LabelSelector: labels,
	}})
	return list.GetContainers(), err
}

// Process is a running container and its first process, by the node's numbering.
type Process struct {
	Container *cri.Container
	PID       int
}

// StaticPod returns what runs of a node's static pod, by the name in its manifest. It is nil if nothing does.
func (c *Cluster) StaticPod(ctx context.Context, node clusters.Node, pod string) (*Process, error) {
	return c.Pod(ctx, node, pod+"-"+node.Hostname())
}

// Pod does the same for any pod of one container, by its full name.
func (c *Cluster) Pod(ctx context.Context, node clusters.Node, name string) (*Process, error) {
	running, err := c.Runtime(node).Running(ctx, map[string]string{PodLabel: name})
	if err != nil || len(running) == 0 {
		return nil, err
	}
	info, err := c.Runtime(node).details(ctx, running[0].Id)
	// A signal to 0 would go to a whole process group.
	if err != nil || info.PID <= 1 {
		return nil, err
	}
	return &Process{running[0], info.PID}, nil
}

// LastStarted returns the id and the command line of a static pod's newest container, which may have exited.
func (c *Cluster) LastStarted(ctx context.Context, node clusters.Node, pod string) (id string, args []string, err error) {
	filter := &cri.ContainerFilter{LabelSelector: map[string]string{PodLabel: pod + "-" + node.Hostname()}}
	list, err := c.Runtime(node).ListContainers(ctx, &cri.ListContainersRequest{Filter: filter})
	started := slices.DeleteFunc(list.GetContainers(), func(c *cri.Container) bool { return c.State == cri.ContainerState_CONTAINER_CREATED })
	if len(started) == 0 {
		return "", nil, cmp.Or(err, fmt.Errorf("%s has no container on %s", pod, node.Name()))
	}
	id = slices.MaxFunc(started, func(a, b *cri.Container) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) }).Id
	info, err := c.Runtime(node).details(ctx, id)
	return id, info.RuntimeSpec.Process.Args, err
}

// details is what containerd adds to a container's status.
type details struct {
	PID         int
	RuntimeSpec struct{ Process struct{ Args []string } }
}

func (r Runtime) details(ctx context.Context, id string) (d details, err error) {
	status, err := r.ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: id, Verbose: true})
	if err == nil {
		err = json.Unmarshal([]byte(status.Info["info"]), &d)
	}
	return d, err
}

// Manifests reads a node's manifests as its kubelet does.
func Manifests(ctx context.Context, node clusters.Node) (manifests.Report, error) {
	contents, err := node.Agent().Files(ctx, clusters.Manifests)
	var files []manifests.File
	for name, data := range contents {
		files = append(files, manifests.File{Name: name, Data: data})
	}
	return manifests.Resolve(files), err
}

// ManifestOf returns the path of the file that a static pod runs from.
func ManifestOf(ctx context.Context, node clusters.Node, name string) (string, error) {
	report, err := Manifests(ctx, node)
	if err != nil {
		return "", err
	}
	var names []string
	for _, pod := range report.Pods {
		if pod.Name == name {
			return path.Join(clusters.Manifests, pod.Winner.File), nil
		}
		names = append(names, pod.Name)
	}
	return "", fmt.Errorf("%s has no static pod %s, only %q", node.Name(), name, names)
}
