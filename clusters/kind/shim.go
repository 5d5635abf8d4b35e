package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters/internal/balancer"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/role"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/wait"
)

// shim stands between kind and docker, since kind has no option for how its nodes and its balancer are run.
type shim struct {
	Docker, Path string
	// Flags maps each node's hostname to its own flags for docker run.
	Flags    map[string][]string
	Balancer balancer.Spec
	Slowdown int
}

// flags are those of docker run that are a node's own.
func (c *Cluster) flags(node *node) []string {
	flags := slices.Concat(c.host.Engine.LabelFlags(c.Name), c.Network.Flags(node.Slot, len(c.nodes)), c.Volumes.Flags())
	// Nodes know the API by name. kind's entrypoint breaks Docker's DNS if that is made with nftables.
	if endpoint := cmp.Or(c.balancer, c.nodes[0].Machine); endpoint != node.Machine {
		flags = append(flags, fmt.Sprintf("--add-host=%s:%s", endpoint.Hostname(), endpoint.Addresses()[0]))
	}
	return flags
}

func (c *Cluster) shim(ctx context.Context) shim {
	s := shim{Docker: c.host.Engine.Client, Path: os.Getenv("PATH"), Flags: map[string][]string{}, Slowdown: wait.Slowdown(ctx)}
	for _, node := range c.nodes {
		s.Flags[node.Hostname()] = c.flags(node)
		s.Balancer.Backends = append(s.Balancer.Backends, balancer.Backend{Name: node.Name(), Address: node.Addresses()[0]})
	}
	if c.balancer != nil {
		b := &s.Balancer
		b.Name, b.Image, b.Network, b.Address = c.balancer.Hostname(), c.BalancerImage, c.Name, c.balancer.Addresses()[0]
		// By these kind knows it for the cluster's endpoint.
		b.Labels, b.AgentBind = c.host.Engine.Labels(c.Name), c.Volumes.AgentBind()
		b.Labels["io.x-k8s.kind.cluster"], b.Labels["io.x-k8s.kind.role"] = c.Name, "external-load-balancer"
	}
	return s
}

func runShim(settings []byte, args []string) error {
	var s shim
	if err := json.Unmarshal(settings, &s); err != nil {
		return err
	}
	role.Drop()
	if err := os.Setenv("PATH", s.Path); err != nil {
		return err
	}
	ctx := wait.WithSlowdown(context.Background(), s.Slowdown)
	switch forBalancer := s.Balancer.Name != "" && slices.Contains(args, s.Balancer.Name); {
	case len(args) < 2:
	case args[0] == "run" && forBalancer:
		return s.startBalancer(ctx)
	case args[0] == "run":
		return s.boot(ctx, args)
	case args[0] == "exec" && forBalancer:
		// kind is configuring the Envoy that it believes it has started.
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	case args[0] == "inspect" && strings.Contains(strings.Join(args, " "), ".NetworkSettings.Ports"):
		// kind is writing a kubeconfig, for a port that it believes it has published.
		_, err := fmt.Println("127.0.0.1\t6443")
		return err
	case args[0] == "exec" && args[1] == "--privileged":
		args = slices.Delete(args, 1, 2)
	}
	return syscall.Exec(s.Docker, append([]string{"docker"}, args...), os.Environ())
}

// harden rewrites kind's docker run, and returns the node's name too.
func (s shim) harden(args []string) (hardened []string, name string) {
	hardened = append([]string{"run"}, nodes.Hardening()...)
	for i := 1; i < len(args); i++ {
		arg, next := args[i], ""
		if i+1 < len(args) {
			next = args[i+1]
		}
		switch {
		case arg == "--privileged", strings.HasPrefix(arg, "--restart="), strings.HasPrefix(arg, "--publish="):
		case arg == "--volume" && strings.HasPrefix(next, "/lib/modules:"), arg == "--volume" && strings.HasPrefix(next, "/dev/"),
			arg == "-e" && strings.Contains(strings.ToUpper(next), "_PROXY="):
			i++
		case arg == "--name":
			name = next
			hardened = append(append(hardened, s.Flags[name]...), arg)
		default:
			hardened = append(hardened, arg)
		}
	}
	return hardened, name
}

func (s shim) docker(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, s.Docker, args...)
}

func (s shim) startBalancer(ctx context.Context) error {
	host := os.Getenv("DOCKER_HOST")
	if host == "" {
		out, err := command.Output(s.docker(ctx, "context", "inspect", "--format={{.Endpoints.docker.Host}}"))
		if err != nil {
			return err
		}
		host = strings.TrimSpace(string(out))
	}
	return balancer.Start(ctx, host, s.Balancer)
}

// boot returns once systemd has started everything. On cgroup v1 kind would go on before systemd is even running.
func (s shim) boot(ctx context.Context, args []string) error {
	args, name := s.harden(args)
	if s.Flags[name] == nil {
		return fmt.Errorf("kind wants to start %q, which is not a node of the cluster", name)
	}
	if out, err := s.docker(ctx, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("starting %s: %w: %s", name, err, out)
	}
	return nodes.AwaitBoot(ctx, name, time.Time{}, s.docker)
}
