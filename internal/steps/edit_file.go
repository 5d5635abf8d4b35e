package steps

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "editFile", Fields: "node path replace with", Deadline: 30 * time.Second,
		Doc: "Replaces each match of the [pattern](scenarios.md#patterns) `replace`. `with` is kept verbatim, without `$1` expansion, and may be `''`.",
	}, func(a fields) EditFile {
		return EditFile{a.AnyNode(), a.Required("path").Path(), a.Required("replace").TextPattern(), a.Required("with").Verbatim()}
	})
}

type EditFile struct {
	Node, Path string
	Replace    *regexp.Regexp
	With       string
}

func (a EditFile) String() string {
	return fmt.Sprintf("replace %s with %s in %s on %s", scenario.Quote(strings.TrimPrefix(a.Replace.String(), scenario.MultiLine)), scenario.Quote(a.With), a.Path, a.Node)
}

func (a EditFile) fault(e env) Fault {
	return rewrite(e.Node(a.Node), a.Path, func(old string) (string, error) {
		edited := a.Replace.ReplaceAllLiteralString(old, a.With)
		if edited == old {
			return "", fmt.Errorf("%s is missing, or has nothing that replacing `%s` would change", a.Path, a.Replace)
		}
		return edited, nil
	})
}

// shell has no command for a pattern that has lost a secret, or that Perl would match otherwise.
func (a EditFile) shell(q *quoter) Commands {
	pattern := toPerl(a.Replace)
	if pattern.differs || q.In(a.Replace.String()) {
		return Commands{}
	}
	change := `s/$ENV{PATTERN}/$ENV{WITH}/g`
	if pattern.wide {
		change = `utf8::decode($_) or die "the file is not UTF-8, so edit it by hand\n"; utf8::decode($with = $ENV{WITH}); s/$ENV{PATTERN}/$with/g; utf8::encode($_)`
	}
	return q.file(a.Node, a.Path, q.on(a.Node, `PATTERN=%s WITH=%s `+inPlace(`$old = $_; `+change+`; $_ ne $old or die "there is nothing to replace\n"`)+` %s`, pattern.text, a.With, a.Path))
}
