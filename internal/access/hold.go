package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/hold"
	"github.com/relapse/relapse/internal/wait"
)

// ErrNotHeld marks a failure of relapse's own, which says nothing of kubeadm.
var ErrNotHeld = errors.New("kubeadm could not be held")

// Hold runs kubeadm on a node, and holds it at each of its moments for as long as reached takes.
func (c *Cluster) Hold(ctx context.Context, node clusters.Node, args []string, log io.Writer, reached func(*hold.Moment)) error {
	socket := "/run/relapse-hold-" + rand.Text()
	running, exited := context.WithCancel(ctx)
	result := make(chan error, 1)
	go func() {
		defer exited()
		result <- node.Exec(ctx, clusters.Command{Args: clusters.Until(ctx, append([]string{agent.Path, "hold", socket}, args...)), Stdout: log, Stderr: log})
	}()
	conn, trouble := wait.Value(running, "the holder", 50*time.Millisecond, func(ctx context.Context) (net.Conn, error) {
		return node.Agent().Dial(ctx, "unix", socket)
	})
	if trouble == nil {
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		trouble = hold.Follow(conn, c.authorities, reached)
		stop()
		_ = conn.Close() // Nothing is left to send.
	}
	err := <-result
	if trouble != nil && ctx.Err() == nil && node.Power() == clusters.Running {
		return fmt.Errorf("%w on %s: %w", ErrNotHeld, node.Name(), trouble)
	}
	return err
}

// Unnamed puts the name that scenarios have for a machine in place of its hostname and its addresses, which differ
// between clusters.
func (c *Cluster) Unnamed(text string) string {
	var machines []clusters.Machine
	for _, node := range c.Nodes() {
		machines = append(machines, node)
	}
	if balancer := c.Balancer(); balancer != nil {
		machines = append(machines, balancer)
	}
	var pairs [][2]string
	for _, machine := range machines {
		// A node of Cluster API's has none until its Machine is there.
		if machine.Hostname() != "" {
			pairs = append(pairs, [2]string{machine.Hostname(), machine.Name()})
		}
		for _, address := range machine.Addresses() {
			pairs = append(pairs, [2]string{address.String(), machine.Name()})
		}
	}
	// One hostname may begin with another.
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	var flat []string
	for _, pair := range pairs {
		flat = append(flat, pair[:]...)
	}
	return strings.NewReplacer(flat...).Replace(text)
}
