package kept

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
)

// Command prepares to run a program on the node, with the caller's standard input and as the cluster's administrator.
func (n Node) Command(ctx context.Context, terminal bool, args ...string) (*exec.Cmd, error) {
	if err := n.checkUp(); err != nil {
		return nil, err
	}
	run := []string{"exec", "--interactive", fmt.Sprintf("--tty=%t", terminal), "--env=KUBECONFIG=/etc/kubernetes/admin.conf", n.Container}
	cmd := n.engine.Command(ctx, append(run, args...)...)
	// In a process group of its own it could not read the terminal.
	cmd.SysProcAttr, cmd.Cancel = nil, func() error { return cmd.Process.Kill() }
	return cmd, nil
}

func (n Node) checkUp() error {
	if n.power != clusters.Running {
		return fmt.Errorf("%s is not running but %s; relapse logs still reads its disk", n.Name, n.power)
	}
	return nil
}

// Etcdctl copies etcdctl from the cache to the node, and returns the command line that points it at the node's member.
// etcd's own pod will not do, since it may be what is down.
func (n Node) Etcdctl(ctx context.Context, store *cache.Cache, args []string) ([]string, error) {
	const program, pki = "/kind/relapse/etcdctl", "/etc/kubernetes/pki/etcd/"
	unlock, err := store.Share(ctx, cache.InUse)
	if err != nil {
		return nil, err
	}
	defer unlock()
	from, err := images.NewSource(store, nil).Etcdctl(ctx)
	if err != nil {
		return nil, err
	}
	if err := n.checkUp(); err != nil {
		return nil, err
	}
	file, err := os.Open(from)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	put := n.engine.Command(ctx, "exec", "--interactive", n.Container, "install", "-D", "/dev/stdin", program)
	put.Stdin = file
	line := []string{program, "--cacert=" + pki + "ca.crt", "--cert=" + pki + "healthcheck-client.crt", "--key=" + pki + "healthcheck-client.key"}
	// A second --endpoints would add to the first.
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--endpoints") }) {
		line = append(line, "--endpoints=https://"+net.JoinHostPort(n.Address, "2379"))
	}
	return append(line, args...), command.Run(put)
}

// printLogs prints each instance of a container once, the oldest first, though most are in both directories.
const printLogs = `name=$1; shift
files=$(find "$@" -mindepth 3 -type f ! -name '*.gz' -printf '%T@ %i %p\n' 2>/dev/null | grep -F "/$name/" | sort -s -u -k1,1n -k2,2n | cut -d' ' -f3-)
[ -z "$files" ] || exec tail --verbose --lines=+1 $files
journal() { journalctl --directory=/var/log/journal --no-pager --quiet --output=short-iso-precise --unit="$name" "$@"; }
[ -z "$(journal --lines=1)" ] || { journal; exit; }
echo "relapse: no container or service named $name has a log here (containers:" $(find "$@" -mindepth 2 -maxdepth 2 -printf '%f\n' 2>/dev/null | sort -u)")" >&2
exit 2`

// Logs prepares to print the log of a container or else of a service. It reads the disk, so the node may be down.
func (n Node) Logs(ctx context.Context, name string) (*exec.Cmd, error) {
	args := []string{"sh", "-c", printLogs, "sh", name, agent.KeptLogs, agent.PodLogs}
	if n.power != clusters.Running {
		return n.engine.Beside(ctx, n.Container, args)
	}
	return n.engine.Command(ctx, append([]string{"exec", n.Container}, args...)...), nil
}
