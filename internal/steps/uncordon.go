package steps

import (
	"context"
	"time"
)

func init() {
	registerOperation(kind{Name: "uncordon", Fields: "node", Deadline: time.Minute,
		Doc: "Lets the node take pods again.",
	}, func(a fields) Uncordon { return Uncordon{a.Node()} })
}

type Uncordon struct{ Node string }

func (a Uncordon) String() string { return "uncordon " + a.Node }

func (a Uncordon) run(ctx context.Context, e env) (string, error) {
	return "", insist(ctx, e, 20*time.Second, "uncordon", e.Node(a.Node).Hostname())
}

func (a Uncordon) shell(q *quoter) Commands {
	return Commands{Do: q.on(AnyControlPlane, `insist kubectl uncordon `+nameOf(a.Node))}
}
