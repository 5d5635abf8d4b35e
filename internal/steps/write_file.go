package steps

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "writeFile", Fields: "node path content", Deadline: 30 * time.Second,
		Doc: "Creates or replaces a file. `content` is kept verbatim and may be `''`.",
	}, func(a fields) WriteFile {
		return WriteFile{a.AnyNode(), a.Required("path").Path(), a.Required("content").Verbatim()}
	})
}

type WriteFile struct{ Node, Path, Content string }

func (a WriteFile) String() string {
	return fmt.Sprintf("write %s to %s on %s", scenario.Quote(a.Content), a.Path, a.Node)
}

func (a WriteFile) fault(e env) Fault {
	return rewrite(e.Node(a.Node), a.Path, func(string) (string, error) { return a.Content, nil })
}

func (a WriteFile) shell(q *quoter) Commands {
	return q.file(a.Node, a.Path, q.on(a.Node, `mkdir -p "$(dirname %s)"; printf %%s %s >%[1]s`, a.Path, a.Content))
}
