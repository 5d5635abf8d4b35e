package steps

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
)

var modePattern = regexp.MustCompile(`^[0-7]{3,4}$`)

func init() {
	registerFault(kind{Name: "setFileMode", Fields: "node path mode", Deadline: 30 * time.Second,
		Doc: "Gives a file or a directory, which must exist, another octal `mode`. Root still reads and writes it, but cannot run a file with no execute bit.",
	}, func(a fields) SetFileMode {
		return SetFileMode{a.AnyNode(), a.Required("path").Path(), a.Required("mode").Matching(modePattern, `three or four octal digits, such as "0644"`)}
	})
}

// SetFileMode changes the mode of a file, or of what a link points to. Mode is in octal.
type SetFileMode struct{ Node, Path, Mode string }

func (a SetFileMode) String() string {
	return fmt.Sprintf("set the mode of %s on %s to %s", a.Path, a.Node, a.Mode)
}

func (a SetFileMode) fault(e env) Fault {
	return &fileMode{node: e.Node(a.Node), path: a.Path, want: fmt.Sprintf("%04s", a.Mode)}
}

// fileMode holds modes as four digits. before is empty until there may be something to heal.
type fileMode struct {
	node               clusters.Node
	path, before, want string
}

func (f *fileMode) Inject(ctx context.Context, log io.Writer) error {
	before, err := f.read(ctx)
	if err != nil {
		return err
	}
	if before == f.want {
		return fmt.Errorf("%s already has the mode %s", f.path, before)
	}
	f.before = before
	return f.set(ctx, log, f.want)
}

func (f *fileMode) Confirm(ctx context.Context) (string, error) { return f.is(ctx, f.want) }

func (f *fileMode) Heal(ctx context.Context, log io.Writer) error {
	if f.before == "" {
		return nil
	}
	return f.set(ctx, log, f.before)
}

func (f *fileMode) ConfirmHealed(ctx context.Context) (string, error) {
	if f.before == "" {
		return "the mode of " + f.path + " was never changed", nil
	}
	return f.is(ctx, f.before)
}

// set adds a fifth digit, without which chmod keeps a directory's setuid and setgid bits.
func (f *fileMode) set(ctx context.Context, log io.Writer, mode string) error {
	return clusters.Run(ctx, f.node, log, []string{"chmod", "--", "0" + mode, f.path})
}

func (f *fileMode) read(ctx context.Context) (string, error) {
	out, err := clusters.Output(ctx, f.node, "stat", "--dereference", "--format=%04a", "--", f.path)
	return strings.TrimSpace(string(out)), err
}

func (f *fileMode) is(ctx context.Context, want string) (string, error) {
	got, err := f.read(ctx)
	switch {
	case err != nil:
		return "", err
	case got != want:
		return "", fmt.Errorf("%s has the mode %s, want %s", f.path, got, want)
	}
	return fmt.Sprintf("%s has the mode %s", f.path, got), nil
}

func (a SetFileMode) shell(q *quoter) Commands {
	saved := q.saved()
	return Commands{
		q.on(a.Node, `stat -L -c %%05a -- %s >`+saved+` && chmod -- %s %[1]s`, a.Path, fmt.Sprintf("%05s", a.Mode)),
		q.on(a.Node, `chmod -- "$(cat `+saved+`)" %s`, a.Path),
	}
}
