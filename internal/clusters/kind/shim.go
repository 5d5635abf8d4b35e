package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/clusters/balancer"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/wait"
)

const shimVariable = "RELAPSE_DOCKER_SHIM"

// capabilities are added to Docker's defaults in place of --privileged. SYS_MODULE, SYS_TIME, SYS_BOOT, SYS_RAWIO
// and SYS_RESOURCE are left out on purpose.
var capabilities = []string{"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "SYS_NICE", "SYSLOG", "DAC_READ_SEARCH", "IPC_LOCK"}

// shim stands between kind and docker, since kind has no option for how its nodes and its balancer are run.
type shim struct {
	Docker, Path string
	// Flags maps each node's hostname to its own flags for docker run.
	Flags    map[string][]string
	Balancer balancer.Spec
}

func (c *Cluster) shim() shim {
	s := shim{Docker: c.engine.Client, Path: os.Getenv("PATH"), Flags: map[string][]string{}}
	for _, node := range c.nodes {
		s.Flags[node.container] = append(c.engine.LabelFlags(c.Name), c.networkFlags(node)...)
		s.Balancer.Backends = append(s.Balancer.Backends, balancer.Backend{Name: node.name, Address: node.Addresses()[0]})
	}
	if c.balancer != nil {
		b := &s.Balancer
		b.Name, b.Image, b.Network, b.Address = c.balancer.container, c.BalancerImage, c.Name, c.balancer.Addresses()[0]
		// By these kind knows it for the cluster's endpoint.
		b.Labels = c.engine.Labels(c.Name)
		b.Labels["io.x-k8s.kind.cluster"], b.Labels["io.x-k8s.kind.role"] = c.Name, "external-load-balancer"
	}
	return s
}

func runShim(settings string, args []string) error {
	var s shim
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	if err := errors.Join(os.Setenv("PATH", s.Path), os.Unsetenv(shimVariable)); err != nil {
		return err
	}
	ctx := context.Background()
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
	case args[0] == "exec" && args[1] == "--privileged":
		args = slices.Delete(args, 1, 2)
	}
	return syscall.Exec(s.Docker, append([]string{"docker"}, args...), os.Environ())
}

// harden rewrites kind's docker run, and returns the node's name too.
func (s shim) harden(args []string) (hardened []string, name string) {
	hardened = []string{"run"}
	for _, capability := range capabilities {
		hardened = append(hardened, "--cap-add="+capability)
	}
	// /dev holds only Docker's few devices and kmsg. The rule is for privileged pods, whose cgroup asks for all.
	hardened = append(hardened, "--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm",
		"--memory=4g", "--pids-limit=8192", "--restart=no")
	// A sealed node has no use for a proxy. The docker client adds those of its own configuration unless they are set.
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		hardened = append(hardened, "--env="+name+"=", "--env="+strings.ToLower(name)+"=")
	}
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
	return awaitBoot(ctx, name, s.docker)
}

func awaitBoot(ctx context.Context, name string, docker func(context.Context, ...string) *exec.Cmd) error {
	ask := func(ctx context.Context, args ...string) string {
		out, _ := docker(ctx, args...).CombinedOutput()
		return strings.TrimSpace(string(out))
	}
	var running string
	err := wait.For(ctx, name+" to boot", 300*time.Millisecond, 5*time.Minute, func(ctx context.Context) error {
		// It exits with 1 for "degraded", which a unit that the hardening stops from working brings about.
		state := ask(ctx, "exec", name, "systemctl", "is-system-running", "--wait")
		if state == "running" || state == "degraded" {
			return nil
		}
		if running = ask(ctx, "inspect", "--format={{.State.Running}}", name); running == "false" {
			return nil
		}
		return fmt.Errorf("systemd says %q", state)
	})
	if running == "false" {
		return fmt.Errorf("%s exited as it booted: %s", name, ask(ctx, "logs", "--tail=10", name))
	}
	return err
}
