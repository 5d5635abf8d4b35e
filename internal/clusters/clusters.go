// Package clusters is the small interface that faults, operations and observers use. It knows nothing of scenarios.
package clusters

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"
)

// Cluster is a running cluster.
type Cluster interface {
	// Nodes lists the nodes, the first control plane first.
	Nodes() []Node
}

// Node is one machine of a cluster. Everything goes through the node, since the API is often what is down.
type Node interface {
	// Name is what scenarios call it, such as cp-0.
	Name() string
	// Hostname is what Kubernetes calls it.
	Hostname() string
	// Exec runs a program on the node. No shell reads the arguments.
	Exec(ctx context.Context, cmd Command) error
	// Console writes what the node printed while booting, even if it has since died.
	Console(ctx context.Context, out io.Writer) error
	// Inspect writes the engine's description of the node.
	Inspect(ctx context.Context, out io.Writer) error
}

// Command is a program to run on a node.
type Command struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Output runs a program on a node and returns its standard output.
func Output(ctx context.Context, node Node, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := node.Exec(ctx, Command{Args: args, Stdout: &out})
	return out.Bytes(), err
}

// WriteFile creates or replaces a file on a node.
func WriteFile(ctx context.Context, node Node, path, mode string, content io.Reader) error {
	return node.Exec(ctx, Command{Args: []string{"install", "-D", "-m", mode, "--", "/dev/stdin", path}, Stdin: content})
}

// Kubectl is the command line of the node's own kubectl, as the cluster's administrator.
// The limit is on the whole command, since kubectl retries a request that times out.
func Kubectl(limit time.Duration, args ...string) []string {
	return append([]string{"timeout", "--verbose", fmt.Sprintf("%.0fs", limit.Seconds()), "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"}, args...)
}

// Find returns the node that scenarios call name, or nil.
func Find(cluster Cluster, name string) Node {
	for _, node := range cluster.Nodes() {
		if node.Name() == name {
			return node
		}
	}
	return nil
}
