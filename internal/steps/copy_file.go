package steps

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "copyFile", Fields: "node from to", Deadline: 30 * time.Second,
		Doc: "Copies a file within the node.",
	}, func(a fields) CopyFile {
		action := CopyFile{a.AnyNode(), a.Required("from").Path(), a.Required("to").Path()}
		if action.From == action.To && !a.Optional("from").Flawed() {
			a.Optional("to").Failf("from and to are the same file, %s", scenario.Quote(action.To))
		}
		return action
	})
}

type CopyFile struct{ Node, From, To string }

func (a CopyFile) String() string { return fmt.Sprintf("copy %s to %s on %s", a.From, a.To, a.Node) }

// fault uses cp, as an administrator would, so that the kubelet sees the same file events.
func (a CopyFile) fault(e env) Fault {
	node := e.Node(a.Node)
	return &file{node: node, path: a.To, change: func(ctx context.Context, log io.Writer) (string, error) {
		if err := clusters.Run(ctx, node, log, []string{"cp", "--no-target-directory", "--", a.From, a.To}); err != nil {
			return "", err
		}
		// The source need not be a regular file: /dev/null empties the target.
		out, err := clusters.Output(ctx, node, "sh", "-c", `sha256sum <"$1"`, "sh", a.From)
		return fmt.Sprintf("sha256 %.12s", out), err
	}}
}

func (a CopyFile) shell(q *quoter) Commands {
	return q.file(a.Node, a.To, q.on(a.Node, `cp -T -- %s %s`, a.From, a.To))
}
