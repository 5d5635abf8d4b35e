package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

func init() {
	registerFault(kind{Name: "setServiceFlag", Fields: "node service flag value", Deadline: 2 * time.Minute,
		Doc: "Restarts a service with `--flag=value`.",
	}, func(a fields) SetServiceFlag {
		return SetServiceFlag{a.AnyNode(), a.Required("service").Service(), a.Required("flag").Flag(), a.Required("value").OneLine()}
	})
}

// SetServiceFlag restarts a service with --Flag=Value. Flag has no dashes in front.
type SetServiceFlag struct{ Node, Service, Flag, Value string }

func (a SetServiceFlag) String() string {
	return fmt.Sprintf("restart the service %s on %s with --%s=%s", a.Service, a.Node, a.Flag, scenario.Quote(a.Value))
}

// lasts is true only of the kubelet, since every other service has started before a snapshot is unpacked.
func (a SetServiceFlag) lasts() (string, bool) { return a.Node + " " + a.Flag, a.Service == "kubelet" }

func (a SetServiceFlag) fault(e env) Fault {
	return &serviceFlag{service: service{e.Node(a.Node), a.Service}, flag: flag{a.Flag, a.Value}}
}

// serviceFlag adds a drop-in, and leaves the unit's own files as they are.
type serviceFlag struct {
	service
	flag   flag
	before []string
	dropIn string
}

var execStart = regexp.MustCompile(`(?m)^ExecStart=\S.*$`)

func (s *serviceFlag) Inject(ctx context.Context, log io.Writer) error {
	pid, err := s.running(ctx)
	if err != nil {
		return err
	}
	args, err := commandLine(ctx, s.node, pid)
	if err != nil {
		return err
	}
	s.before = s.flag.in(args)
	unit, err := clusters.Output(ctx, s.node, s.systemctl("cat")...)
	lines := execStart.FindAllString(string(unit), -1)
	if err != nil || len(lines) == 0 {
		return errors.Join(fmt.Errorf("the command line of %s cannot be found", s.name), err)
	}
	// It has to sort after the node's own drop-ins, and after those of earlier faults.
	s.dropIn = fmt.Sprintf("/etc/systemd/system/%s.service.d/zz-relapse-%03d.conf", s.name, len(lines))
	text := fmt.Sprintf("[Service]\nExecStart=\n%s %s\n", lines[len(lines)-1], shell.UnitWord(s.flag.String()))
	if err := clusters.WriteText(ctx, s.node, s.dropIn, text); err != nil {
		return err
	}
	return clusters.Run(ctx, s.node, log, []string{"systemctl", "daemon-reload"}, s.systemctl("restart"))
}

func (s *serviceFlag) Confirm(ctx context.Context) (string, error) {
	return s.has(ctx, []string{s.flag.String()})
}

func (s *serviceFlag) Heal(ctx context.Context, log io.Writer) error {
	return clusters.Run(ctx, s.node, log, []string{"rm", "--force", s.dropIn}, []string{"systemctl", "daemon-reload"}, s.systemctl("restart"))
}

func (s *serviceFlag) ConfirmHealed(ctx context.Context) (string, error) { return s.has(ctx, s.before) }

func (s *serviceFlag) has(ctx context.Context, want []string) (string, error) {
	pid, err := s.running(ctx)
	if err != nil {
		return "", err
	}
	args, err := commandLine(ctx, s.node, pid)
	if err != nil {
		return "", err
	}
	return s.flag.check(fmt.Sprintf("process %d of %s", pid, s.name), args, want)
}

func (a SetServiceFlag) shell(q *quoter) Commands {
	if q.In(a.Value) {
		return Commands{}
	}
	// It has to sort after those of earlier steps.
	dropIn := fmt.Sprintf("/etc/systemd/system/%s.service.d/zz-step-%03d.conf", a.Service, q.step.Number)
	restart := q.on(a.Node, `systemctl daemon-reload; systemctl restart %s`, a.Service)
	add := q.on(a.Node, `start=$(systemctl cat %s | grep '^ExecStart=.' | tail -n 1); mkdir -p "$(dirname %s)"
printf '[Service]\nExecStart=\n%%s %%s\n' "$start" %s >%[2]s`, a.Service, dropIn, shell.UnitWord(flag{a.Flag, a.Value}.String()))
	return Commands{append(add, restart...), append(q.on(a.Node, `rm %s`, dropIn), restart...)}
}
