package steps

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
)

func init() {
	registerFault(kind{Name: "removeFile", Fields: "node path", Deadline: 30 * time.Second,
		Doc: "Removes a file, which must exist.",
	}, func(a fields) RemoveFile { return RemoveFile{a.AnyNode(), a.Required("path").Path()} })
}

type RemoveFile struct{ Node, Path string }

func (a RemoveFile) String() string { return fmt.Sprintf("remove %s on %s", a.Path, a.Node) }

func (a RemoveFile) fault(e env) Fault {
	return &file{node: e.Node(a.Node), path: a.Path, change: func(ctx context.Context, log io.Writer) (string, error) {
		return missing, clusters.Run(ctx, e.Node(a.Node), log, []string{"rm", "--", a.Path})
	}}
}

func (a RemoveFile) shell(q *quoter) Commands {
	return q.file(a.Node, a.Path, q.on(a.Node, `rm -- %s`, a.Path))
}
