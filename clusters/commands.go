package clusters

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// Output runs a program on a node and returns its standard output.
func Output(ctx context.Context, node Node, args ...string) ([]byte, error) {
	return Collect(ctx, node, Command{Args: args})
}

// Collect does the same for a whole Command. It stops one that prints more than logs.MaxOutput.
func Collect(ctx context.Context, node Node, cmd Command) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var out bytes.Buffer
	cmd.Stdout = logs.Limit(&out, stop)
	err := node.Exec(ctx, cmd)
	if cause := context.Cause(ctx); errors.Is(cause, logs.ErrTooMuch) {
		return nil, fmt.Errorf("%s: %w", cmd.Args[0], cause)
	}
	return out.Bytes(), err
}

// Until enforces ctx's deadline in the node too, since ending docker exec leaves its program running.
func Until(ctx context.Context, args []string) []string {
	if deadline, ok := ctx.Deadline(); ok {
		return append([]string{"timeout", fmt.Sprintf("%.0fs", max(time.Until(deadline).Seconds(), 0)+1)}, args...)
	}
	return args
}

// Run runs programs on a node up to the first that fails, with their output going to log.
func Run(ctx context.Context, node Node, log io.Writer, commands ...[]string) error {
	for _, args := range commands {
		var err error
		if run, _ := ctx.Value(kubeadmKey{}).(KubeadmRunner); run != nil && args[0] == "kubeadm" {
			err = run(ctx, node, args, log)
		} else {
			err = node.Exec(ctx, Command{Args: Until(ctx, args), Stdout: log, Stderr: log})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// KubeadmRunner runs a command line of kubeadm's.
type KubeadmRunner func(ctx context.Context, node Node, args []string, log io.Writer) error

type kubeadmKey struct{}

// WithKubeadm makes Run leave kubeadm to another, which may hold it. With nil, Run starts it itself again.
func WithKubeadm(ctx context.Context, run KubeadmRunner) context.Context {
	return context.WithValue(ctx, kubeadmKey{}, run)
}

// Upload copies a program from the host to a node.
func Upload(ctx context.Context, node Node, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	return errors.Join(node.Exec(ctx, Command{Args: []string{"install", "-D", "--", "/dev/stdin", to}, Stdin: file}), file.Close())
}

// WriteText creates or replaces a file on a node.
func WriteText(ctx context.Context, node Node, path, text string) error {
	return node.Exec(ctx, Command{Args: []string{"install", "-D", "-m", "0644", "--", "/dev/stdin", path}, Stdin: strings.NewReader(text)})
}

// Kubectl is the command line of a control plane's own kubectl, as the cluster's administrator.
func Kubectl(args ...string) []string {
	return append([]string{"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"}, args...)
}

// Within bounds a whole command. kubectl's own timeout will not do, since it retries a request that times out.
func Within(ctx context.Context, limit time.Duration, args []string) []string {
	return append([]string{"timeout", "--verbose", fmt.Sprintf("%.0fs", wait.Stretch(ctx, limit).Seconds())}, args...)
}

// Staged is where a node has a file of a release that it does not run yet.
func Staged(version release.Version, file string) string {
	return path.Join("/kind/relapse", version.String(), file)
}

// Install is the command that puts staged programs in place.
func Install(version release.Version, programs ...string) []string {
	args := []string{"install", "--target-directory=/usr/bin"}
	for _, program := range programs {
		args = append(args, Staged(version, program))
	}
	return args
}

// UseContainerd is the commands that make a node run a staged containerd. Its containers run on meanwhile.
func UseContainerd(version release.Version) [][]string {
	install := []string{"install", "--target-directory=/usr/local/bin"}
	for _, program := range release.ContainerdPrograms() {
		install = append(install, Staged(version, program))
	}
	return [][]string{install, {"systemctl", "restart", "containerd"}}
}
