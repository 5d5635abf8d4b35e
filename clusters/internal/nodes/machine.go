// Package nodes is the hardened containers that every provider's clusters are made of: their addresses, their limits
// and the way into them. It knows nothing of kubeadm's steps, or of who asked for a container.
package nodes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/command"
)

// Machine is a place in a cluster, and the container that fills it.
type Machine struct {
	engine  *engine.Engine
	network *Network
	name    string
	// Slot decides its addresses and those of its pods.
	Slot  int
	agent agent.Client
	// booting keeps the agent out, as AwaitBoot needs.
	booting, absent atomic.Bool
	hostname        atomic.Pointer[string]
}

// NewMachine starts nothing. The network may be filled in until the first container is made.
// Without a hostname the machine is absent.
func NewMachine(e *engine.Engine, network *Network, slot int, name, hostname string) *Machine {
	m := &Machine{engine: e, network: network, name: name, Slot: slot}
	m.SetHostname(hostname)
	m.SetAbsent(hostname == "")
	m.agent.Start = m.startAgent
	return m
}

func (m *Machine) Name() string { return m.name }

func (m *Machine) Addresses() []netip.Addr { return m.network.Addresses(m.Slot) }

func (m *Machine) Agent() *agent.Client { return &m.agent }

// Hostname is also the container's name. It is empty until there is one, and stays once the container has gone.
func (m *Machine) Hostname() string { return *m.hostname.Load() }

// SetHostname names a machine that was made without one.
func (m *Machine) SetHostname(hostname string) { m.hostname.Store(&hostname) }

// SetAbsent says whether there is a container.
func (m *Machine) SetAbsent(absent bool) { m.absent.Store(absent) }

func (m *Machine) Console(ctx context.Context, out io.Writer) error {
	return m.docker(ctx, out, "logs")
}

// command prepares docker with the container's name between two lists of arguments.
func (m *Machine) command(ctx context.Context, before []string, after ...string) (*exec.Cmd, error) {
	switch {
	case m.Hostname() == "":
		return nil, fmt.Errorf("%s has not been made yet", m.name)
	case m.absent.Load():
		return nil, fmt.Errorf("%s has no container", m.name)
	}
	return m.engine.Command(ctx, append(append(before, m.Hostname()), after...)...), nil
}

func (m *Machine) docker(ctx context.Context, out io.Writer, args ...string) error {
	cmd, err := m.command(ctx, args)
	if err != nil {
		return err
	}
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

func (m *Machine) startAgent() (io.ReadWriteCloser, error) {
	if m.booting.Load() {
		return nil, fmt.Errorf("%s is booting", m.name)
	}
	output, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = writeEnd.Close() }()
	ctx, stop := context.WithCancel(context.Background())
	pipe := agentPipe{output: output, stop: stop}
	cmd, err := m.command(ctx, []string{"exec", "--interactive"}, agent.Path)
	if err == nil {
		cmd.Stdout = writeEnd
		pipe.Writer, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	go func() { _ = cmd.Wait() }() // The pipe's reader learns of the end.
	return pipe, nil
}
