package faults

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

type disruptNode struct {
	node   clusters.Node
	verb   scenario.Verb
	booted time.Time
}

func (d *disruptNode) target() clusters.Power {
	return map[scenario.Verb]clusters.Power{scenario.Stop: clusters.Stopped, scenario.Pause: clusters.Paused, scenario.Restart: clusters.Running}[d.verb]
}

func (d *disruptNode) Inject(ctx context.Context, _ io.Writer) (err error) {
	if _, d.booted, err = d.node.Status(ctx); err == nil && d.verb == scenario.Restart {
		err = d.node.SetPower(ctx, clusters.Stopped)
	}
	if err != nil {
		return err
	}
	return d.node.SetPower(ctx, d.target())
}

func (d *disruptNode) Confirm(ctx context.Context) (string, error) {
	power, booted, err := d.node.Status(ctx)
	if err == nil && (power != d.target() || d.verb == scenario.Restart && !booted.After(d.booted)) {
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
