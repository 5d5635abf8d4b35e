package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	corev1 "k8s.io/api/core/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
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
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(manifest), &pod); err != nil || len(pod.Spec.Containers) == 0 {
		return "", errors.Join(errors.New("the manifest has no container"), err)
	}
	args := &pod.Spec.Containers[0].Command
	if len(*args) == 0 || len(pod.Spec.Containers[0].Args) > 0 {
		args = &pod.Spec.Containers[0].Args
	}
	for _, f := range flags {
		*args = f.literal().set(*args)
	}
	edited, err := yaml.Marshal(pod)
	return string(edited), err
}

type disruptPod struct {
	*pod
	verb   scenario.Verb
	before *access.Process
}

// graceSeconds is what the kubelet gives a static pod.
const graceSeconds = 30

func (d *disruptPod) Inject(ctx context.Context, log io.Writer) (err error) {
	if d.verb == scenario.Stop {
		return d.stop(ctx, log)
	}
	if d.before, err = d.running(ctx); err != nil {
		return err
	}
	switch d.verb {
	case scenario.Kill:
		return clusters.Run(ctx, d.node, log, signal("KILL", d.before.PID))
	case scenario.Pause:
		return clusters.Run(ctx, d.node, log, signal("STOP", d.before.PID))
	}
	_, err = d.cluster.Runtime(d.node).StopContainer(ctx, &cri.StopContainerRequest{ContainerId: d.before.Container.Id, Timeout: graceSeconds})
	return err
}

func (d *disruptPod) Confirm(ctx context.Context) (string, error) {
	switch d.verb {
	case scenario.Stop:
		return d.name + " has no running container", d.gone(ctx)
	case scenario.Pause:
		return confirmPaused(ctx, d.node, d.name, d.before.PID)
	case scenario.Kill:
		answer, err := d.cluster.Runtime(d.node).ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: d.before.Container.Id})
		if err != nil || answer.Status.State != cri.ContainerState_CONTAINER_EXITED {
			return "", errors.Join(fmt.Errorf("%s has not exited", d.name), err)
		}
		return fmt.Sprintf("container %.12s of %s exited with %d", answer.Status.Id, d.name, answer.Status.ExitCode), nil
	}
	now, err := d.running(ctx)
	if err != nil || now.Container.Id == d.before.Container.Id {
		return "", errors.Join(fmt.Errorf("%s has no new container", d.name), err)
	}
	return fmt.Sprintf("%s has gone from container %.12s to %.12s", d.name, d.before.Container.Id, now.Container.Id), nil
}

// Heal leaves a pod that was killed or restarted to the kubelet, which may also have replaced one that was paused.
func (d *disruptPod) Heal(ctx context.Context, log io.Writer) error {
	if d.verb != scenario.Pause {
		return d.start(ctx, log)
	}
	now, err := d.cluster.StaticPod(ctx, d.node, d.name)
	if err != nil || now == nil {
		return err
	}
	return clusters.Run(ctx, d.node, log, signal("CONT", now.PID))
}

func (d *disruptPod) ConfirmHealed(ctx context.Context) (string, error) {
	now, err := d.running(ctx)
	if err != nil {
		return "", err
	}
	if err := confirmResumed(ctx, d.node, d.name, now.PID); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s runs as container %.12s", d.name, now.Container.Id), nil
}

type podFlag struct {
	*pod
	flag   flag
	edit   *file
	before []string
}

func (p *podFlag) Inject(ctx context.Context, log io.Writer) error {
	manifest, err := access.ManifestOf(ctx, p.node, p.name)
	if err != nil {
		return err
	}
	p.edit = rewrite(p.node, manifest, func(old string) (string, error) {
		var pod corev1.Pod
		if yaml.Unmarshal([]byte(old), &pod) == nil && len(pod.Spec.Containers) > 0 {
			p.before = p.flag.in(append(pod.Spec.Containers[0].Command, pod.Spec.Containers[0].Args...))
		}
		return withFlags(old, p.flag)
	})
	return p.edit.Inject(ctx, log)
}

func (p *podFlag) Confirm(ctx context.Context) (string, error) {
	return p.has(ctx, []string{p.flag.String()})
}

func (p *podFlag) Heal(ctx context.Context, log io.Writer) error {
	if p.edit == nil {
		return nil
	}
	return p.edit.Heal(ctx, log)
}

func (p *podFlag) ConfirmHealed(ctx context.Context) (string, error) { return p.has(ctx, p.before) }

// has asks about the newest container, running or not, since a flag may well make it exit at once.
func (p *podFlag) has(ctx context.Context, want []string) (string, error) {
	id, args, err := p.cluster.LastStarted(ctx, p.node, p.name)
	if err != nil {
		return "", err
	}
	return p.flag.check(fmt.Sprintf("container %.12s of %s", id, p.name), args, want)
}
