package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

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
	verb   scenario.Verb
	before int
}

func (d *disruptService) Inject(ctx context.Context, log io.Writer) (err error) {
	// Only a restart makes sense for one that is not running.
	if d.before, err = d.running(ctx); err != nil && d.verb != scenario.Restart {
		return err
	}
	return clusters.Run(ctx, d.node, log, map[scenario.Verb][]string{
		scenario.Stop: d.systemctl("stop"), scenario.Restart: d.systemctl("restart"),
		scenario.Kill: signal("KILL", d.before), scenario.Pause: signal("STOP", d.before),
	}[d.verb])
}

func (d *disruptService) Confirm(ctx context.Context) (string, error) {
	pid, err := d.pid(ctx)
	switch {
	case err != nil:
		return "", err
	case d.verb == scenario.Pause:
		return confirmPaused(ctx, d.node, d.name, pid)
	case pid == 0 && d.verb != scenario.Restart:
		return fmt.Sprintf("%s has no process", d.name), nil
	case pid != 0 && pid != d.before && d.verb != scenario.Stop:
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
