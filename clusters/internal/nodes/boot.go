package nodes

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

// capabilities are added to Docker's defaults in place of --privileged. SYS_MODULE, SYS_TIME, SYS_BOOT, SYS_RAWIO
// and SYS_RESOURCE are left out on purpose.
var capabilities = []string{"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "SYS_NICE", "SYSLOG", "DAC_READ_SEARCH", "IPC_LOCK"}

// Hardening is the flags of docker run that every node gets, whoever asks for it.
func Hardening() (hardened []string) {
	for _, capability := range capabilities {
		hardened = append(hardened, "--cap-add="+capability)
	}
	// /dev holds only Docker's few devices and kmsg. The rule is for privileged pods, whose cgroup asks for all.
	hardened = append(hardened, "--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm",
		"--memory=4g", "--pids-limit=8192", "--restart=no")
	// SELinux would keep a node from mounting, and from the volumes that it shares with others.
	hardened = append(hardened, "--security-opt=label=disable")
	// kind's entrypoint would wait 5 s for DNS to know this name. It takes a loopback address for no answer.
	hardened = append(hardened, "--add-host=host.docker.internal:127.0.0.2")
	// A sealed node has no use for a proxy. The docker client adds those of its own configuration unless they are set.
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		hardened = append(hardened, "--env="+name+"=", "--env="+strings.ToLower(name)+"=")
	}
	return hardened
}

// RunFlags is all the flags but those of its network, labels and volumes for a node that kind does not start.
func RunFlags() []string {
	return append(Hardening(), "--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--cgroupns=private",
		"--userns=host", "--init=false", "--tty", "--tmpfs=/tmp", "--tmpfs=/run", "--volume=/var", "--env=KUBECONFIG=/etc/kubernetes/admin.conf")
}

const bootLimit = 5 * time.Minute

// AwaitBoot returns once systemd has started everything in a container. since is when that was started, and may be
// zero the first time.
//
// It follows the console until systemd is as good as done, and nothing may enter the container before that. On cgroup
// v2 a process that comes early stays in the root cgroup, and kind's kubelet does not start while one is there.
func AwaitBoot(ctx context.Context, name string, since time.Time, docker func(context.Context, ...string) *exec.Cmd) error {
	following, stop := wait.Within(ctx, bootLimit)
	defer stop()
	logs := []string{"logs", "--follow", name}
	if !since.IsZero() {
		logs = append(logs, "--since="+since.Format(time.RFC3339Nano))
	}
	cmd := docker(following, logs...)
	// Whatever goes wrong with this, asking finds out.
	if console, err := cmd.StdoutPipe(); err == nil && cmd.Start() == nil {
		for lines := bufio.NewScanner(console); lines.Scan() && !strings.Contains(lines.Text(), "Multi-User System"); {
		}
		stop()
		_ = cmd.Wait()
	}
	return askSystemd(ctx, name, docker)
}

func askSystemd(ctx context.Context, name string, docker func(context.Context, ...string) *exec.Cmd) error {
	ask := func(ctx context.Context, args ...string) string {
		out, _ := docker(ctx, args...).CombinedOutput()
		return strings.TrimSpace(string(out))
	}
	return wait.For(ctx, name+" to boot", 300*time.Millisecond, bootLimit, func(ctx context.Context) error {
		// It exits with 1 for "degraded", which a unit that the hardening stops from working brings about.
		switch state := ask(ctx, "exec", name, "systemctl", "is-system-running", "--wait"); {
		case state == "running" || state == "degraded":
			return nil
		case ask(ctx, "inspect", "--format={{.State.Running}}", name) == "false":
			return wait.GiveUp(fmt.Errorf("%s exited as it booted: %s", name, ask(ctx, "logs", "--tail=10", name)))
		default:
			return fmt.Errorf("systemd says %q", state)
		}
	})
}
