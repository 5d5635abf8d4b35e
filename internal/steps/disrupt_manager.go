package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	for verb, doc := range map[Verb]string{
		Kill:  "`capd` only. Sends SIGKILL to the `manager` that is at work, which the kubelet starts again.",
		Pause: "`capd` only. Sends SIGSTOP to the `manager` that is at work.",
	} {
		registerFault(kind{Name: string(verb) + "Manager", Fields: "manager", Deadline: 3 * time.Minute, Doc: doc}, func(a fields) DisruptManager {
			a.Required("manager")
			return DisruptManager{verb, a.Manager()}
		})
	}
}

type DisruptManager struct {
	Verb    Verb
	Manager string
}

func (a DisruptManager) String() string { return fmt.Sprintf("%s the manager %s", a.Verb, a.Manager) }

func (a DisruptManager) fault(e env) Fault {
	return &disruptManager{DisruptManager: a, cluster: e.Cluster}
}

type disruptManager struct {
	DisruptManager
	cluster *access.Cluster
	pod     clusters.Pod
	// before is nil until the signal is sent.
	before *access.Process
}

func (d *disruptManager) running(ctx context.Context) (*access.Process, error) {
	return d.cluster.Pod(ctx, d.pod.Node, d.pod.Name)
}

func (d *disruptManager) Inject(ctx context.Context, log io.Writer) (err error) {
	d.before, err = wait.Value(ctx, "the manager "+d.Manager, pollInterval, func(ctx context.Context) (_ *access.Process, err error) {
		if d.pod, err = d.cluster.Managed.ManagerPod(ctx, d.Manager); err != nil {
			return nil, err
		}
		process, err := d.running(ctx)
		if process == nil {
			return nil, errors.Join(fmt.Errorf("%s has no running container", d.pod.Name), err)
		}
		return process, nil
	})
	if err != nil {
		return err
	}
	return clusters.Run(ctx, d.pod.Node, log, signal(map[Verb]string{Kill: "KILL", Pause: "STOP"}[d.Verb], d.before.PID))
}

// remains reports whether the container that got the signal still runs.
func (d *disruptManager) remains(ctx context.Context) (bool, error) {
	if d.before == nil || d.pod.Node.Power() == clusters.Absent {
		return false, nil
	}
	now, err := d.running(ctx)
	return now != nil && now.Container.Id == d.before.Container.Id, err
}

func (d *disruptManager) Confirm(ctx context.Context) (string, error) {
	if d.Verb == Pause {
		return confirmPaused(ctx, d.pod.Node, d.pod.Name, d.before.PID)
	}
	if remains, err := d.remains(ctx); remains || err != nil {
		return "", errors.Join(fmt.Errorf("%s has not exited", d.pod.Name), err)
	}
	return fmt.Sprintf("container %.12s of %s on %s has exited", d.before.Container.Id, d.pod.Name, d.pod.Node.Name()), nil
}

// Heal leaves one that was killed to the kubelet, which may also have replaced one that was paused.
func (d *disruptManager) Heal(ctx context.Context, log io.Writer) error {
	if remains, err := d.remains(ctx); !remains || err != nil {
		return err
	}
	return clusters.Run(ctx, d.pod.Node, log, signal("CONT", d.before.PID))
}

func (d *disruptManager) ConfirmHealed(ctx context.Context) (string, error) {
	remains, err := d.remains(ctx)
	if remains {
		err = confirmResumed(ctx, d.pod.Node, d.pod.Name, d.before.PID)
	}
	_, unready := d.cluster.Managed.ManagerArgs(ctx, d.Manager)
	return "each pod of the manager " + d.Manager + " is ready", errors.Join(err, unready)
}

func (a DisruptManager) shell(q *quoter) Commands {
	// There the pod that holds the lease may be on any node.
	if q.Plan.Cluster.SelfHosted {
		return Commands{}
	}
	namespace, _ := release.ManagerLease(a.Manager)
	signal := func(name string) []Block {
		return q.on(release.Management, `kill -s %s "$(pid_of manager --label %s)"`, name, "io.kubernetes.pod.namespace="+namespace)
	}
	if a.Verb == Pause {
		return Commands{signal("STOP"), signal("CONT")}
	}
	return Commands{signal("KILL"), q.on(OnHost, `kubectl -n %s rollout status %s`, namespace, DeploymentOf(a.Manager))}
}
