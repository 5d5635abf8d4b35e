package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

const shimVariable = "RELAPSE_DOCKER_SHIM"

// capabilities are added to Docker's defaults in place of --privileged. SYS_MODULE, SYS_TIME, SYS_BOOT, SYS_RAWIO
// and SYS_RESOURCE are left out on purpose.
var capabilities = []string{"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "SYS_NICE", "SYSLOG", "DAC_READ_SEARCH", "IPC_LOCK"}

// shim stands between kind and docker, since kind has no option for how its nodes are run.
type shim struct {
	Docker, Path, Gateway string
	Labels                []string
}

func runShim(settings string, args []string) error {
	var s shim
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	if err := errors.Join(os.Setenv("PATH", s.Path), os.Unsetenv(shimVariable)); err != nil {
		return err
	}
	if len(args) > 0 && args[0] == "run" {
		return s.boot(args)
	}
	if len(args) > 1 && args[0] == "exec" && args[1] == "--privileged" {
		args = slices.Delete(args, 1, 2)
	}
	return syscall.Exec(s.Docker, append([]string{"docker"}, args...), os.Environ())
}

// harden rewrites kind's docker run, and returns the node's name too.
func (s shim) harden(args []string) (hardened []string, name string) {
	hardened = append([]string{"run"}, s.Labels...)
	for _, capability := range capabilities {
		hardened = append(hardened, "--cap-add="+capability)
	}
	// /dev holds only Docker's few devices and kmsg. The rule is for privileged pods, whose cgroup asks for all.
	hardened = append(hardened, "--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm",
		"--memory=4g", "--pids-limit=8192", "--restart=no", "--env=RELAPSE_GATEWAY="+s.Gateway)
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
			// kind reads the API's address from this label before it looks for a published port.
			hardened = append(hardened, "--label=desktop.docker.io/ports/6443/tcp="+name+":6443", arg)
		default:
			hardened = append(hardened, arg)
		}
	}
	return hardened, name
}

// boot returns once systemd has started everything. On cgroup v1 kind would go on before systemd is even running.
func (s shim) boot(args []string) error {
	args, name := s.harden(args)
	ctx := context.Background()
	docker := func(ctx context.Context, args ...string) (string, error) {
		out, err := exec.CommandContext(ctx, s.Docker, args...).CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}
	if out, err := docker(ctx, args...); err != nil {
		return fmt.Errorf("starting %s: %w: %s", name, err, out)
	}
	var running string
	err := wait.For(ctx, name+" to boot", 300*time.Millisecond, 3*time.Minute, func(ctx context.Context) error {
		// It exits with 1 for "degraded", which a unit that the hardening stops from working brings about.
		state, _ := docker(ctx, "exec", name, "systemctl", "is-system-running", "--wait")
		if state == "running" || state == "degraded" {
			return nil
		}
		if running, _ = docker(ctx, "inspect", "--format={{.State.Running}}", name); running == "false" {
			return nil
		}
		return fmt.Errorf("systemd says %q", state)
	})
	if running == "false" {
		console, _ := docker(ctx, "logs", "--tail=10", name)
		return fmt.Errorf("%s exited as it booted: %s", name, console)
	}
	return err
}
