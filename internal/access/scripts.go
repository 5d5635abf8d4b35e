package access

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/shell"
)

// maxCapture is well below what Linux lets one variable have.
const maxCapture = 64 << 10

// Bash runs a scenario's script on a node. Nodes' names and captured values reach it as variables, and so stay text.
// What it prints goes to log and, unless capture is empty, into that variable for later scripts.
func (c *Cluster) Bash(ctx context.Context, node clusters.Node, script, capture string, log io.Writer) error {
	args := []string{"env", "KUBECONFIG=/etc/kubernetes/admin.conf"}
	for _, other := range c.Nodes() {
		if other.Hostname() != "" {
			args = append(args, shell.Variable(other.Name())+"="+other.Hostname())
		}
	}
	args = append(append(args, c.captured.all()...), "bash", "-euo", "pipefail", "-c", script)
	if capture == "" {
		return clusters.Run(ctx, node, log, args)
	}
	out := &bounded{}
	err := node.Exec(ctx, clusters.Command{Args: clusters.Until(ctx, args), Stdout: out, Stderr: log})
	_, _ = log.Write(out.kept) // The log's own errors come to light when it is closed.
	if err == nil && (len(out.kept) > maxCapture || bytes.IndexByte(out.kept, 0) >= 0) {
		return fmt.Errorf("%s can hold only text, and at most %d KiB", capture, maxCapture>>10)
	}
	c.captured.set(capture + "=" + strings.TrimRight(string(out.kept), "\n"))
	return err
}

// variables are shared by the steps that run beside each other.
type variables struct {
	mu          sync.Mutex
	assignments []string
}

func (v *variables) set(assignment string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	name := assignment[:strings.IndexByte(assignment, '=')+1]
	v.assignments = append(slices.DeleteFunc(slices.Clone(v.assignments), func(old string) bool { return strings.HasPrefix(old, name) }), assignment)
}

func (v *variables) all() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.assignments
}

// bounded keeps just enough to see that there was too much.
type bounded struct{ kept []byte }

func (b *bounded) Write(p []byte) (int, error) {
	b.kept = append(b.kept, p[:min(len(p), maxCapture+1-len(b.kept))]...)
	return len(p), nil
}
