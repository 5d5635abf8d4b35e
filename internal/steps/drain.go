package steps

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerOperation(kind{Name: "drain", Fields: "node", Deadline: 5 * time.Minute,
		Doc: "Cordons the node and evicts its pods.",
	}, func(a fields) Drain { return Drain{a.Node()} })
}

type Drain struct{ Node string }

func (a Drain) String() string { return "drain " + a.Node }

const drainFlags = " --ignore-daemonsets --delete-emptydir-data --force"

func (a Drain) run(ctx context.Context, e env) (string, error) {
	return "", insist(ctx, e, e.log, time.Minute, append([]string{"drain", e.Node(a.Node).Hostname()}, strings.Fields(drainFlags)...)...)
}

// insist repeats a kubectl command until it succeeds, as one apiserver or another is away throughout an upgrade.
// Each try is bounded, because the balancer keeps a connection on one that hangs.
func insist(ctx context.Context, cluster clusters.Cluster, log io.Writer, try time.Duration, args ...string) error {
	return wait.Until(ctx, "kubectl "+args[0], 2*time.Second, func(ctx context.Context) error {
		return clusters.Run(ctx, clusters.Admin(cluster), log, clusters.Within(ctx, try, clusters.Kubectl(args...)))
	})
}

func (a Drain) shell(q *quoter) Commands {
	return Commands{Do: q.on(FirstNode, `kubectl drain `+nameOf(a.Node)+drainFlags)}
}
