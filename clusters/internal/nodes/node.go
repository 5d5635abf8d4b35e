package nodes

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/command"
)

// Node is a machine that can run a kubelet.
type Node struct {
	*Machine
	role  atomic.Pointer[clusters.Role]
	power atomic.Pointer[clusters.Power]
}

// NewNode makes a spare.
func NewNode(m *Machine, power clusters.Power) *Node {
	n := &Node{Machine: m}
	n.SetRole(clusters.Spare)
	n.NotePower(power)
	return n
}

func (n *Node) Role() clusters.Role { return *n.role.Load() }

// SetRole notes that the node has begun to join, or has left.
func (n *Node) SetRole(role clusters.Role) { n.role.Store(&role) }

func (n *Node) Salvage(ctx context.Context, c clusters.Command) error {
	cmd, err := n.engine.Beside(ctx, n.Hostname(), c.Args)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = c.Stdout, c.Stderr
	return command.Run(cmd)
}

func (n *Node) CopyOut(ctx context.Context, dir string, out io.Writer) error {
	cmd := n.engine.Command(ctx, "cp", n.Hostname()+":"+dir+"/.", "-")
	cmd.Stdout = out
	return command.Run(cmd)
}

func (n *Node) Inspect(ctx context.Context, out io.Writer) error {
	return n.docker(ctx, out, "inspect")
}

func (n *Node) Power() clusters.Power { return *n.power.Load() }

// NotePower records a change that another has made.
func (n *Node) NotePower(power clusters.Power) { n.power.Store(&power) }

// SetPower counts a node as down from before it goes until after it is back, so that no observer takes the change for
// trouble with the host.
func (n *Node) SetPower(ctx context.Context, to clusters.Power) error {
	from, _, err := n.Status(ctx)
	if err != nil {
		return err
	}
	if to != clusters.Running {
		n.NotePower(to)
	}
	switch {
	case from == to:
	case to == clusters.Stopped:
		if err = n.docker(ctx, nil, "kill"); err == nil {
			err = n.docker(ctx, nil, "wait")
		}
	case to == clusters.Paused:
		err = n.docker(ctx, nil, "pause")
	case from == clusters.Paused:
		err = n.docker(ctx, nil, "unpause")
	default:
		err = n.start(ctx)
	}
	if err != nil {
		to = from
	}
	n.NotePower(to)
	return err
}

func (n *Node) start(ctx context.Context) error {
	n.booting.Store(true)
	defer n.booting.Store(false)
	if err := n.docker(ctx, nil, "start"); err != nil {
		return err
	}
	_, since, err := n.Status(ctx)
	if err != nil {
		return err
	}
	return AwaitBoot(ctx, n.Hostname(), since, n.engine.Command)
}

func (n *Node) Status(ctx context.Context) (clusters.Power, time.Time, error) {
	var out strings.Builder
	if err := n.docker(ctx, &out, "inspect", "--format={{.State.Status}} {{.State.StartedAt}}"); err != nil {
		return "", time.Time{}, err
	}
	status, started, _ := strings.Cut(strings.TrimSpace(out.String()), " ")
	since, err := time.Parse(time.RFC3339Nano, started)
	if err != nil {
		return "", time.Time{}, fmt.Errorf("reading the state of %s: %w", n.name, err)
	}
	return clusters.Power(status), since, nil
}
