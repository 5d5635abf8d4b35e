package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
)

func init() {
	for verb, doc := range map[Verb]string{
		Stop:    "Hides the manifest of a static pod.",
		Kill:    "Sends a static pod's process SIGKILL.",
		Pause:   "Sends a static pod's process SIGSTOP.",
		Restart: "Stops a static pod's container, which the kubelet starts again.",
	} {
		registerFault(kind{Name: string(verb) + "Pod", Fields: "node pod", Deadline: 3 * time.Minute, Doc: doc}, func(a fields) DisruptPod {
			verb.allowRepeat(a)
			return DisruptPod{verb, a.AnyNode(), a.Required("pod").Label()}
		})
	}
}

// DisruptPod acts on a static pod, named as in its manifest: etcd, kube-apiserver.
type DisruptPod struct {
	Verb      Verb
	Node, Pod string
}

func (a DisruptPod) String() string {
	return fmt.Sprintf("%s the static pod %s on %s", a.Verb, a.Pod, a.Node)
}

func (a DisruptPod) fault(e env) Fault {
	return &disruptPod{pod: newPod(e.Cluster, a.Node, a.Pod), verb: a.Verb}
}

type disruptPod struct {
	*pod
	verb   Verb
	before *access.Process
}

// graceSeconds is what the kubelet gives a static pod.
const graceSeconds = 30

func (d *disruptPod) Inject(ctx context.Context, log io.Writer) (err error) {
	if d.verb == Stop {
		return d.stop(ctx, log)
	}
	if d.before, err = d.running(ctx); err != nil {
		return err
	}
	switch d.verb {
	case Kill:
		return clusters.Run(ctx, d.node, log, signal("KILL", d.before.PID))
	case Pause:
		return clusters.Run(ctx, d.node, log, signal("STOP", d.before.PID))
	}
	_, err = d.cluster.Runtime(d.node).StopContainer(ctx, &cri.StopContainerRequest{ContainerId: d.before.Container.Id, Timeout: graceSeconds})
	return err
}

func (d *disruptPod) Confirm(ctx context.Context) (string, error) {
	switch d.verb {
	case Stop:
		return d.name + " has no running container", d.gone(ctx)
	case Pause:
		return confirmPaused(ctx, d.node, d.name, d.before.PID)
	case Kill:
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
	if d.verb != Pause {
		return d.start(ctx, log)
	}
	now, err := d.cluster.StaticPod(ctx, d.node, d.name)
	if err != nil || now == nil {
		return err
	}
	return clusters.Run(ctx, d.node, log, signal("CONT", now.PID))
}

func (d *disruptPod) ConfirmHealed(ctx context.Context) (string, error) {
	// Whether the pod that has taken its place can start is for the verdict to say.
	if d.verb == Pause && d.gone(ctx) == nil {
		return "the paused process of " + d.name + " is gone", nil
	}
	now, err := d.running(ctx)
	if err != nil {
		return "", err
	}
	if err := confirmResumed(ctx, d.node, d.name, now.PID); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s runs as container %.12s", d.name, now.Container.Id), nil
}

func (a DisruptPod) shell(q *quoter) Commands {
	if a.Verb == Stop && q.addsManifest() {
		return Commands{}
	}
	signal := func(name string) []Block { return q.on(a.Node, `kill -s %s "$(pid_of %s)"`, name, a.Pod) }
	away, back := "/etc/kubernetes/"+a.Pod+".yaml", q.on(a.Node, `: the kubelet starts it again`)
	gone := q.on(a.Node, `while [ -n "$(crictl ps -q --name %s)" ]; do sleep 1; done`, "^"+a.Pod+"$")
	return map[Verb]Commands{
		Stop:    {append(q.on(a.Node, `mv %s %s`, manifestOf(a.Pod), away), gone...), q.on(a.Node, `mv %s %s`, away, manifestOf(a.Pod))},
		Restart: {q.on(a.Node, `crictl stop --timeout 30 "$(crictl ps -q --name %s)"`, "^"+a.Pod+"$"), back},
		Kill:    {signal("KILL"), back}, Pause: {signal("STOP"), signal("CONT")},
	}[a.Verb]
}
