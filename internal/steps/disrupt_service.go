package steps

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
)

func init() {
	for verb, doc := range map[Verb]string{
		Stop:    "Stops a systemd service.",
		Kill:    "Sends a systemd service's main process SIGKILL.",
		Pause:   "Sends a systemd service's main process SIGSTOP.",
		Restart: "Restarts a systemd service.",
	} {
		registerFault(kind{Name: string(verb) + "Service", Fields: "node service", Deadline: 2 * time.Minute, Doc: doc}, func(a fields) DisruptService {
			verb.allowRepeat(a)
			return DisruptService{verb, a.AnyNode(), a.Required("service").Service()}
		})
	}
}

type DisruptService struct {
	Verb          Verb
	Node, Service string
}

func (a DisruptService) String() string {
	return fmt.Sprintf("%s the service %s on %s", a.Verb, a.Service, a.Node)
}

func (a DisruptService) fault(e env) Fault {
	return &disruptService{service: service{e.Node(a.Node), a.Service}, verb: a.Verb}
}

// service is a systemd service of a node.
type service struct {
	node clusters.Node
	name string
}

func (s service) systemctl(args ...string) []string {
	return append(append([]string{"systemctl"}, args...), s.name+".service")
}

// pid is 0 while nothing runs.
func (s service) pid(ctx context.Context) (int, error) {
	out, err := clusters.Output(ctx, s.node, s.systemctl("show", "--value", "--property=MainPID")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(out)))
}

func (s service) running(ctx context.Context) (int, error) {
	pid, err := s.pid(ctx)
	if err == nil && pid == 0 {
		err = fmt.Errorf("the service %s does not run on %s", s.name, s.node.Name())
	}
	return pid, err
}

type disruptService struct {
	service
	verb   Verb
	before int
}

func (d *disruptService) Inject(ctx context.Context, log io.Writer) (err error) {
	// Only a restart makes sense for one that is not running.
	if d.before, err = d.running(ctx); err != nil && d.verb != Restart {
		return err
	}
	return clusters.Run(ctx, d.node, log, map[Verb][]string{
		Stop: d.systemctl("stop"), Restart: d.systemctl("restart"),
		Kill: signal("KILL", d.before), Pause: signal("STOP", d.before),
	}[d.verb])
}

func (d *disruptService) Confirm(ctx context.Context) (string, error) {
	pid, err := d.pid(ctx)
	switch {
	case err != nil:
		return "", err
	case d.verb == Pause:
		return confirmPaused(ctx, d.node, d.name, pid)
	case pid == 0 && d.verb != Restart:
		return fmt.Sprintf("%s has no process", d.name), nil
	case pid != 0 && pid != d.before && d.verb != Stop:
		return fmt.Sprintf("%s has gone from process %d to %d", d.name, d.before, pid), nil
	}
	return "", fmt.Errorf("%s has process %d, and had %d", d.name, pid, d.before)
}

func (d *disruptService) Heal(ctx context.Context, log io.Writer) error {
	pid, err := d.pid(ctx)
	if err != nil {
		return err
	}
	if pid != 0 {
		return clusters.Run(ctx, d.node, log, signal("CONT", pid))
	}
	return clusters.Run(ctx, d.node, log, d.systemctl("start"))
}

func (d *disruptService) ConfirmHealed(ctx context.Context) (string, error) {
	pid, err := d.running(ctx)
	if err != nil {
		return "", err
	}
	if err := confirmResumed(ctx, d.node, d.name, pid); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s runs as process %d", d.name, pid), nil
}

func (a DisruptService) shell(q *quoter) Commands {
	signal := func(name string) []Block {
		return q.on(a.Node, `systemctl kill --kill-who=main --signal=%s %s`, name, a.Service)
	}
	start := q.on(a.Node, `systemctl start %s`, a.Service)
	return map[Verb]Commands{
		Stop: {q.on(a.Node, `systemctl stop %s`, a.Service), start}, Restart: {q.on(a.Node, `systemctl restart %s`, a.Service), start},
		Kill: {signal("KILL"), start}, Pause: {signal("STOP"), signal("CONT")},
	}[a.Verb]
}
