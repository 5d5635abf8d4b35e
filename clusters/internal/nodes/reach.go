package nodes

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

// CheckIPv6 keeps a host that drops IPv6 on its bridges from passing for an incident. Docker 27 and later can make it so.
func CheckIPv6(ctx context.Context, c clusters.Cluster) error {
	up := slices.DeleteFunc(c.Nodes(), func(node clusters.Node) bool { return node.Power() != clusters.Running })
	if len(up) < 2 || len(up[0].Addresses()) < 2 {
		return nil
	}
	attempt, cancel := wait.Within(ctx, 20*time.Second)
	defer cancel()
	// A refusal is as good as an answer.
	conn, err := up[1].Agent().Dial(attempt, "tcp", netip.AddrPortFrom(up[0].Addresses()[1], 6443).String())
	if err == nil {
		return conn.Close()
	}
	if strings.Contains(err.Error(), syscall.ECONNREFUSED.Error()) {
		return nil
	}
	return fmt.Errorf("the nodes cannot reach each other by IPv6, so see to the FORWARD policy of the host's ip6tables: %w", err)
}

// APIService is the address of the Service kubernetes.
const APIService = "10.96.0.1"

// AwaitServices returns once kube-proxy has written its rules on a node.
func AwaitServices(ctx context.Context, node clusters.Node) error {
	return wait.For(ctx, "kube-proxy on "+node.Name(), 100*time.Millisecond, 3*time.Minute, func(ctx context.Context) error {
		ctx, cancel := wait.Within(ctx, 300*time.Millisecond)
		defer cancel()
		conn, err := node.Agent().Dial(ctx, "tcp", APIService+":443")
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
