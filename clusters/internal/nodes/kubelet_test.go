package nodes

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

const refusal = `E0102 03:04:05.000000 1 run.go:72] "command failed" err="kubelet is configured to not run on a host using cgroup v1"`

// crashingNode has a kubelet that is restarted every two seconds from a moment on.
type crashingNode struct {
	clusters.Node
	from time.Time
}

func (crashingNode) Name() string          { return "cp-0" }
func (crashingNode) Power() clusters.Power { return clusters.Running }

func (n crashingNode) Exec(_ context.Context, cmd clusters.Command) error {
	out := refusal + "\nI0102 03:04:06.000000 2 server.go:1] starting\nE0102 03:04:06.000000 2 log.go:32] a lesser error\n"
	if cmd.Args[0] == "systemctl" {
		out = fmt.Sprintln(max(int(time.Since(n.from).Seconds()/2), 0))
	}
	_, err := io.WriteString(cmd.Stdout, out)
	return err
}

func TestAWaitEndsSoonAfterAKubeletsCrashLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		fourMinutes := func(ctx context.Context) error { return wait.Pass(ctx, 4*time.Minute) }
		for delay := range 20 {
			node := crashingNode{from: time.Now().Add(time.Duration(delay) * time.Second)}
			g.Expect(UnlessKubeletFails(t.Context(), []clusters.Node{node}, fourMinutes)).
				To(MatchError(And(HavePrefix("the kubelet on cp-0 has crashed"), HaveSuffix(refusal))))
			g.Expect(time.Since(node.from)).To(BeNumerically("<", 30*time.Second))
		}
		g.Expect(UnlessKubeletFails(t.Context(), []clusters.Node{crashingNode{from: time.Now().Add(time.Hour)}}, fourMinutes)).To(Succeed())
	})
}
