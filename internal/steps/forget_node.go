package steps

import (
	"context"
	"time"
)

func init() {
	registerOperation(kind{Name: "forgetNode", Fields: "node", Deadline: 2 * time.Minute,
		Doc: "Deletes the Node of a node that is stopped or paused, which the invariants then leave out. Its etcd member stays.",
	}, func(a fields) ForgetNode {
		a.NeedsKubeadm("scale")
		return ForgetNode{a.Node()}
	})
}

type ForgetNode struct{ Node string }

func (a ForgetNode) String() string { return "give " + a.Node + " up, and delete its Node" }

func (a ForgetNode) run(ctx context.Context, e env) (string, error) {
	if err := e.joiner().GiveUp(a.Node); err != nil {
		return "", err
	}
	return "", deleteNode(ctx, e, a.Node)
}

func deleteNode(ctx context.Context, e env, node string) error {
	return insist(ctx, e, 20*time.Second, "delete", "node", e.Node(node).Hostname(), "--ignore-not-found")
}

func (a ForgetNode) shell(q *quoter) Commands {
	return Commands{Do: q.on(AnyControlPlane, `insist kubectl delete node --ignore-not-found `+nameOf(a.Node))}
}
