package capd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// request is all that counts of what CAPD asks for. Its mounts, ports, network and privileges do not.
type request struct {
	Name, Image string
	Labels      map[string]string
	Entrypoint  []string
}

const balancerConfig = "/usr/local/etc/haproxy/haproxy.cfg"

const roleLabel = "io.x-k8s.kind.role"

// container is one that CAPD has asked for.
type container struct {
	id      string
	asked   request
	machine *nodes.Machine
	// node is nil for the balancer.
	node    *nodes.Node
	version release.Version
	// config is what the balancer starts with.
	config string

	// err is set before started is closed.
	starting sync.Once
	started  chan struct{}
	err      error
}

func (c *Cluster) container(nameOrID string) *container {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.containers[nameOrID]
}

func (c *Cluster) createContainer(ctx context.Context, asked request) (*container, error) {
	name := asked.Name
	if !strings.HasPrefix(name, c.Name+"-") || c.container(name) != nil {
		return nil, fmt.Errorf("%q is not a new container of the cluster %s", name, c.Name)
	}
	// A create that was cut short could leave a container behind.
	ctx, cancel := wait.Within(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	// haproxy needs a configuration to wait with until CAPD writes its own.
	made := &container{asked: asked, started: make(chan struct{}), config: "frontend waiting\n  bind :6443\n  timeout client 1s\n"}
	flags, err := c.place(made)
	if errors.Is(err, errSurplus) {
		return nil, err
	} else if err != nil {
		return nil, c.noteTrouble(err)
	}
	e := c.host.Engine
	args := []string{"create", "--tty", "--name=" + name, "--hostname=" + name, "--network=" + managementPrefix + c.Name}
	for label, value := range asked.Labels {
		args = append(args, "--label="+label+"="+value)
	}
	if made.id, err = e.Docker(ctx, slices.Concat(args, e.LabelFlags(c.Name), flags)...); err != nil {
		return nil, c.noteTrouble(err)
	}
	// Nothing may enter a node before it has booted.
	made.machine.SetAbsent(made.node != nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.containers[name], c.containers[made.id] = made, made
	return made, nil
}

func (r request) role() clusters.Role { return clusters.Role(r.Labels[roleLabel]) }

// errSurplus is no trouble of the host's. Cluster.Surplus tells of it.
var errSurplus = errors.New("the scenario's steps do not ask for this many Machines")

// place finds a container its machine, and returns the rest of its docker create.
func (c *Cluster) place(made *container) ([]string, error) {
	asked, name := made.asked, made.asked.Name
	if asked.role() == "external-load-balancer" {
		// Older releases leave this to their image.
		if len(asked.Entrypoint) == 0 {
			asked.Entrypoint = []string{"haproxy", "-W", "-db", "-f", balancerConfig}
		}
		made.machine = c.balancer
		c.balancer.SetHostname(name)
		flags := []string{"--ip=" + c.balancer.Addresses()[0].String(), "--cap-drop=ALL", "--user=0", "--memory=512m", "--pids-limit=256", "--entrypoint=" + asked.Entrypoint[0], c.balancerImage}
		// CAPD's maxconn asks for more open files than an unprivileged process may have.
		return slices.Concat(flags, asked.Entrypoint[1:], []string{"-n", "2000"}), nil
	}
	known := false
	for version, image := range c.Images {
		if image == asked.Image {
			made.version, known = version, true
		}
	}
	if !known {
		return nil, fmt.Errorf("CAPD wants %s from %q, which is not one of the cluster's node images", name, asked.Image)
	}
	if made.node = c.claim(name, asked.role()); made.node == nil {
		return nil, fmt.Errorf("%s: %w", name, errSurplus)
	}
	made.machine = made.node.Machine
	return slices.Concat(nodes.RunFlags(), c.volumes[made.version].Flags(), c.network.Flags(made.node.Slot, c.lastSlot()), []string{
		// kubeadm's preflight wants it, and a node would have it only from an engine that forwards.
		"--sysctl=net.ipv4.ip_forward=1", asked.Image,
	}), nil
}

// start does its work once, and returns only when that is done.
func (c *Cluster) start(ctx context.Context, made *container) error {
	made.starting.Do(func() {
		defer close(made.started)
		start := c.startNode
		if made.node == nil {
			start = c.startBalancer
		}
		if err := start(ctx, made); err != nil {
			made.err = c.noteTrouble(fmt.Errorf("starting %s for CAPD: %w", made.machine.Name(), err))
		}
	})
	return made.err
}

func (c *Cluster) startNode(ctx context.Context, made *container) error {
	e, node := c.host.Engine, made.node
	if err := command.Run(e.Command(ctx, "start", made.id)); err != nil {
		return err
	}
	if err := nodes.AwaitBoot(ctx, node.Hostname(), time.Time{}, e.Command); err != nil {
		return err
	}
	node.SetAbsent(false)
	if err := nodes.Prepare(ctx, node, c.volumes[made.version], c.patches(made.version), c.Disks); err != nil {
		return err
	}
	// Docker takes ::1 from a container on an IPv4 network. A real machine has it, if its kernel has IPv6 at all.
	loopback := clusters.Run(ctx, clusters.Quick(node), nil, []string{"sysctl", "--ignore", "--write", "net.ipv6.conf.lo.disable_ipv6=0"})
	if err := errors.Join(loopback, addKubeletFlags(ctx, node, c.kubeletFlags(made.version, node.Addresses())), c.software.Install(ctx, node, made.version)); err != nil {
		return err
	}
	// The first gets it once Services work, or from its snapshot.
	if node != c.controlPlanes[0] {
		if err := node.AddPodNetwork(ctx); err != nil {
			return err
		}
	}
	node.NotePower(clusters.Running)
	if c.SelfHosted {
		c.gate.serve(node, wait.Slowdown(ctx))
		if err := errors.Join(c.ownManagers.Put(ctx, node), c.masquerade(ctx, node)); err != nil {
			return err
		}
	}
	node.SetRole(made.asked.role())
	return nil
}

func addKubeletFlags(ctx context.Context, node clusters.Node, flags []string) error {
	if len(flags) == 0 {
		return nil
	}
	return clusters.Run(ctx, node, nil, []string{"sed", "--in-place", "s/^KUBELET_EXTRA_ARGS=/&" + strings.Join(flags, " ") + " /", kubeadm.KubeletExtraFile})
}

func (c *Cluster) startBalancer(ctx context.Context, made *container) error {
	e := c.host.Engine
	files := archive.Pipe(func(out io.Writer) error {
		return archive.Write(out, archive.File{Path: agent.Path, From: program.Self, Executable: true},
			archive.File{Path: balancerConfig, Text: made.config})
	})
	copyIn := e.Command(ctx, "cp", "-", made.id+":/")
	copyIn.Stdin = files
	if err := errors.Join(command.Run(copyIn), files.Close()); err != nil {
		return err
	}
	return command.Run(e.Command(ctx, "start", made.id))
}

// remove takes a node out of the cluster before its container goes, so that no observer takes that for trouble.
func (c *Cluster) remove(ctx context.Context, made *container) error {
	if node := made.node; node != nil && node.Power() != clusters.Absent {
		node.SetRole(clusters.Spare)
		node.NotePower(clusters.Absent)
		c.leaving(ctx, node)
	}
	made.machine.SetAbsent(true)
	_ = made.machine.Agent().Close() // It dies with the container.
	if err := command.Run(c.host.Engine.Command(ctx, "rm", "--force", "--volumes", made.id)); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.containers, made.id)
	delete(c.containers, made.machine.Hostname())
	return nil
}
