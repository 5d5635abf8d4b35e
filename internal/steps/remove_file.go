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
	registerFault(kind{Name: "removeFile", Fields: "node path", Deadline: 30 * time.Second,
		Doc: "Removes a file, which must exist.",
	}, func(a scenario.Args) RemoveFile { return RemoveFile{a.Node(), a.Required("path").Path()} })
}

// RemoveFile removes a file, which must exist, from a node.
type RemoveFile struct{ Node, Path string }

func (a RemoveFile) String() string { return fmt.Sprintf("remove %s on %s", a.Path, a.Node) }

func (a RemoveFile) fault(e env) Fault { return removeFile(e.Node(a.Node), a) }

func removeFile(node clusters.Node, a RemoveFile) *file {
	return &file{node: node, path: a.Path, change: func(ctx context.Context, log io.Writer) (string, error) {
		return missing, clusters.Run(ctx, node, log, []string{"rm", "--", a.Path})
	}}
}

func (a RemoveFile) shell(q *quoter) Commands {
	return q.file(a.Node, a.Path, q.on(a.Node, `rm -- %s`, a.Path))
}
