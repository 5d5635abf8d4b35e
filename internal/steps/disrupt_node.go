package steps

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
)

func init() {
	for verb, doc := range map[Verb]string{
		Stop:    "Cuts a node's power.",
		Pause:   "Freezes every process of a node.",
		Restart: "Cuts a node's power, and boots it again.",
	} {
		registerFault(kind{Name: string(verb) + "Node", Fields: "node", Deadline: 3 * time.Minute, Doc: doc}, func(a fields) DisruptNode {
			verb.allowRepeat(a)
			return DisruptNode{verb, a.AnyNode()}
		})
	}
}

type DisruptNode struct {
	Verb Verb
	Node string
}

func (a DisruptNode) String() string { return fmt.Sprintf("%s the node %s", a.Verb, a.Node) }

func (a DisruptNode) fault(e env) Fault { return &disruptNode{node: e.Node(a.Node), verb: a.Verb} }

type disruptNode struct {
	node   clusters.Node
	verb   Verb
	booted time.Time
}

func (d *disruptNode) target() clusters.Power {
	return map[Verb]clusters.Power{Stop: clusters.Stopped, Pause: clusters.Paused, Restart: clusters.Running}[d.verb]
}

func (d *disruptNode) Inject(ctx context.Context, _ io.Writer) (err error) {
	if _, d.booted, err = d.node.Status(ctx); err == nil && d.verb == Restart {
		err = d.node.SetPower(ctx, clusters.Stopped)
	}
	if err != nil {
		return err
	}
	return d.node.SetPower(ctx, d.target())
}

func (d *disruptNode) Confirm(ctx context.Context) (string, error) {
	power, booted, err := d.node.Status(ctx)
	if err == nil && (power != d.target() || d.verb == Restart && !booted.After(d.booted)) {
		err = fmt.Errorf("%s is %s, and last booted at %s", d.node.Name(), power, booted.Format(time.TimeOnly))
	}
	return fmt.Sprintf("the engine has %s as %s, last booted at %s", d.node.Name(), power, booted.Format(time.TimeOnly)), err
}

func (d *disruptNode) Heal(ctx context.Context, _ io.Writer) error {
	return d.node.SetPower(ctx, clusters.Running)
}

func (d *disruptNode) ConfirmHealed(ctx context.Context) (string, error) {
	_, err := clusters.Output(ctx, d.node, "systemctl", "is-active", "containerd")
	return d.node.Name() + " runs programs, and containerd", err
}

func (a DisruptNode) shell(q *quoter) Commands {
	docker := func(verb string) []Block { return q.on(OnHost, `docker `+verb+` `+nameOf(a.Node)) }
	// On cgroup v2, a command that enters a node as it boots keeps its kubelet from starting.
	start := q.on(OnHost, fmt.Sprintf(`docker start %s
until docker logs --since "$(docker inspect -f '{{.State.StartedAt}}' %[1]s)" %[1]s | grep 'Multi-User System'; do sleep 1; done`, nameOf(a.Node)))
	return map[Verb]Commands{
		Stop: {docker("kill"), start}, Pause: {docker("pause"), docker("unpause")}, Restart: {append(docker("kill"), start...), start},
	}[a.Verb]
}
