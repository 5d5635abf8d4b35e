package steps

import (
	"context"
	"fmt"
	"time"
)

func init() {
	registerOperation(kind{Name: "reset", Fields: "node", Deadline: 5 * time.Minute,
		Doc: "Runs `kubeadm reset` and deletes the Node.",
	}, func(a fields) Reset {
		a.NeedsKubeadm("scale")
		return Reset{a.Node()}
	})
}

type Reset struct{ Node string }

func (a Reset) String() string { return fmt.Sprintf("reset %s with kubeadm", a.Node) }

func (a Reset) run(ctx context.Context, e env) (string, error) {
	if err := e.joiner().Reset(ctx, a.Node, e.log); err != nil {
		return "", err
	}
	return "", deleteNode(ctx, e, a.Node)
}

func (a Reset) shell(q *quoter) Commands {
	return Commands{Do: append(q.on(a.Node, `kubeadm reset --force`), ForgetNode(a).shell(q).Do...)}
}
