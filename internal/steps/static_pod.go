package steps

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// pod is a static pod.
type pod struct {
	cluster *access.Cluster
	node    clusters.Node
	name    string
	// manifest is known once the pod has been stopped. The file then lies beside it, hidden from the kubelet.
	manifest string
}

func newPod(cluster *access.Cluster, node, name string) *pod {
	return &pod{cluster: cluster, node: cluster.Node(node), name: name}
}

func hidden(manifest string) string {
	return path.Join(path.Dir(manifest), ".relapse-"+path.Base(manifest))
}

func (p *pod) running(ctx context.Context) (*access.Process, error) {
	process, err := p.cluster.StaticPod(ctx, p.node, p.name)
	if err == nil && process == nil {
		err = fmt.Errorf("the static pod %s does not run on %s", p.name, p.node.Name())
	}
	return process, err
}

func (p *pod) gone(ctx context.Context) error {
	process, err := p.cluster.StaticPod(ctx, p.node, p.name)
	if err == nil && process != nil {
		err = fmt.Errorf("%s still runs as %.12s", p.name, process.Container.Id)
	}
	return err
}

// stop takes the manifest away, so it needs a kubelet to act on that.
func (p *pod) stop(ctx context.Context, log io.Writer) error {
	manifest, err := access.ManifestOf(ctx, p.node, p.name)
	if err == nil {
		err = clusters.Run(ctx, p.node, log, []string{"mv", "--", manifest, hidden(manifest)})
	}
	if err != nil {
		return err
	}
	p.manifest = manifest
	return wait.Until(ctx, p.name+" to stop", pollInterval, p.gone)
}

func (p *pod) start(ctx context.Context, log io.Writer) error {
	if p.manifest == "" {
		return nil
	}
	err := clusters.Run(ctx, p.node, log, []string{"mv", "--", hidden(p.manifest), p.manifest})
	if err == nil {
		p.manifest = ""
	}
	return err
}

// withFlags edits a manifest's first container.
func withFlags(manifest string, flags ...flag) (string, error) {
	pod, err := kubeadm.ReadPod([]byte(manifest))
	if err != nil {
		return "", err
	}
	args := lastWords(&pod.Spec.Containers[0])
	for _, f := range flags {
		*args = f.literal().set(*args)
	}
	edited, err := yaml.Marshal(pod)
	return string(edited), err
}

// lastWords is the list that ends a container's command line, and so has the flags that count.
func lastWords(container *corev1.Container) *[]string {
	if len(container.Command) == 0 || len(container.Args) > 0 {
		return &container.Args
	}
	return &container.Command
}

func manifestOf(pod string) string { return clusters.Manifests + "/" + pod + ".yaml" }

// addsManifest reports whether a step before this one puts a file beside kubeadm's manifests. A pod's manifest is then
// whichever the kubelet prefers, which the shell has no short way to tell.
func (q *quoter) addsManifest() bool {
	own := []string{"etcd.yaml", "kube-apiserver.yaml", "kube-controller-manager.yaml", "kube-scheduler.yaml"}
	return slices.ContainsFunc(q.Plan.Steps(), func(step scenario.Step) bool {
		var to string
		switch a := step.Action.(type) {
		case CopyFile:
			to = a.To
		case WriteFile:
			to = a.Path
		}
		return step.Number < q.step.Number && path.Dir(to) == clusters.Manifests && !slices.Contains(own, path.Base(to))
	})
}
