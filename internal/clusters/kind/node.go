package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/command"
)

type machine struct {
	cluster         *Cluster
	name, container string
	// slot decides its addresses and those of its pods.
	slot  int
	agent agent.Client
}

func (c *Cluster) newMachine(name, container string, slot int) *machine {
	m := &machine{cluster: c, name: name, container: container, slot: slot}
	m.agent.Start = m.startAgent
	return m
}

func (m *machine) Name() string            { return m.name }
func (m *machine) Hostname() string        { return m.container }
func (m *machine) Addresses() []netip.Addr { return m.cluster.network.addresses(m.slot) }
func (m *machine) Agent() *agent.Client    { return &m.agent }

func (m *machine) Console(ctx context.Context, out io.Writer) error {
	return m.docker(ctx, out, "logs")
}

func (m *machine) docker(ctx context.Context, out io.Writer, args ...string) error {
	cmd := m.cluster.engine.Command(ctx, append(args, m.container)...)
	cmd.Stdout, cmd.Stderr = out, out
	return command.Run(cmd)
}

// agentPipe is the standard input and output of a docker exec.
type agentPipe struct {
	io.Writer
	output *os.File
	stop   context.CancelFunc
}

func (p agentPipe) Read(data []byte) (int, error) { return p.output.Read(data) }

func (p agentPipe) Close() error {
	p.stop()
	return p.output.Close()
}

func (m *machine) startAgent() (io.ReadWriteCloser, error) {
	output, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = writeEnd.Close() }()
	ctx, stop := context.WithCancel(context.Background())
	cmd := m.cluster.engine.Command(ctx, "exec", "--interactive", m.container, agent.Path)
	cmd.Stdout = writeEnd
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	pipe := agentPipe{input, output, stop}
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	go func() { _ = cmd.Wait() }() // The pipe's reader learns of the end.
	return pipe, nil
}

type node struct {
	*machine
	// declared is the role that kind was told.
	declared clusters.Role

	mu    sync.Mutex
	role  clusters.Role
	power clusters.Power
}

func newNode(m *machine, declared clusters.Role) *node {
	return &node{machine: m, declared: declared, role: clusters.Spare, power: clusters.Running}
}

func (n *node) Role() clusters.Role {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.role
}

func (n *node) setRole(role clusters.Role) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.role = role
}

func (n *node) Exec(ctx context.Context, c clusters.Command) error {
	args := []string{"exec"}
	if c.Stdin != nil {
		args = append(args, "--interactive")
	}
	cmd := n.cluster.engine.Command(ctx, append(append(args, n.container), c.Args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return command.Run(cmd)
}

func (n *node) Inspect(ctx context.Context, out io.Writer) error {
	return n.docker(ctx, out, "inspect")
}

func (n *node) Power() clusters.Power {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.power
}

func (n *node) setPower(power clusters.Power) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.power = power
}

// SetPower counts a node as down from before it goes until after it is back, so that no observer takes the change for
// trouble with the host.
func (n *node) SetPower(ctx context.Context, to clusters.Power) error {
	from, _, err := n.Status(ctx)
	if err != nil {
		return err
	}
	if to != clusters.Running {
		n.setPower(to)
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
		if err = n.docker(ctx, nil, "start"); err == nil {
			err = awaitBoot(ctx, n.container, n.cluster.engine.Command)
		}
	}
	if err != nil {
		to = from
	}
	n.setPower(to)
	return err
}

func (n *node) Status(ctx context.Context) (clusters.Power, time.Time, error) {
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
