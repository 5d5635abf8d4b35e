package steps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/relapse/relapse/clusters"
)

// savedDir holds what faults have displaced. It is on the node, so that no key leaves it.
const savedDir = "/var/lib/relapse/saved"

// newSavedPath makes an empty directory under savedDir, and returns the path of a file that could be put into it.
func newSavedPath(ctx context.Context, node clusters.Node) (string, error) {
	out, err := clusters.Output(ctx, node, "sh", "-ec", `mkdir -p "$1"; mktemp -d -p "$1"`, "sh", savedDir)
	return path.Join(strings.TrimSpace(string(out)), "saved"), err
}

// file is a change to one file, which is healed by putting back what was there.
type file struct {
	node clusters.Node
	path string
	// change makes the change, and returns the checksum that the file should then have.
	change func(ctx context.Context, log io.Writer) (string, error)

	// saved is set once before is known.
	saved, before, want string
}

const missing = "missing"

func checksum(ctx context.Context, node clusters.Node, path string) (string, error) {
	out, err := clusters.Output(ctx, node, "sh", "-ec", `if [ -f "$1" ]; then sha256sum <"$1"; else echo `+missing+`; fi`, "sh", path)
	if sum := strings.TrimSpace(string(out)); sum != missing {
		return fmt.Sprintf("sha256 %.12s", sum), err
	}
	return missing, err
}

func checksumOf(content []byte) string { return fmt.Sprintf("sha256 %.6x", sha256.Sum256(content)) }

func (f *file) Inject(ctx context.Context, log io.Writer) (err error) {
	if f.before, err = checksum(ctx, f.node, f.path); err != nil {
		return err
	}
	saved, err := newSavedPath(ctx, f.node)
	if err == nil && f.before != missing {
		err = clusters.Run(ctx, f.node, log, []string{"cp", "--preserve=mode,ownership", "--", f.path, saved})
	}
	if err != nil {
		return err
	}
	f.saved = saved
	f.want, err = f.change(ctx, log)
	return err
}

func (f *file) Confirm(ctx context.Context) (string, error) { return f.is(ctx, f.want) }

func (f *file) Heal(ctx context.Context, log io.Writer) error {
	switch {
	case f.saved == "":
		return nil
	case f.before == missing:
		return clusters.Run(ctx, f.node, log, []string{"rm", "--force", "--", f.path})
	}
	return clusters.Run(ctx, f.node, log, []string{"cp", "--preserve=mode,ownership", "--no-target-directory", "--", f.saved, f.path})
}

func (f *file) ConfirmHealed(ctx context.Context) (string, error) { return f.is(ctx, f.before) }

func (f *file) is(ctx context.Context, want string) (string, error) {
	got, err := checksum(ctx, f.node, f.path)
	switch {
	case err != nil:
		return "", err
	case got != want:
		return "", fmt.Errorf("%s is %s, want %s", f.path, got, want)
	case got == missing:
		return f.path + " is gone", nil
	}
	return fmt.Sprintf("%s has the content that it should (%s)", f.path, got), nil
}

// maxEdited bounds the files that pass through relapse's memory.
const maxEdited = 8 << 20

// rewrite writes in place, since a file such as /etc/hosts is a mount and cannot be replaced.
func rewrite(node clusters.Node, name string, edit func(old string) (string, error)) *file {
	f := &file{node: node, path: name}
	f.change = func(ctx context.Context, log io.Writer) (_ string, err error) {
		var old []byte
		if f.before != missing {
			if old, err = clusters.Output(ctx, node, "head", fmt.Sprintf("--bytes=%d", maxEdited+1), "--", name); err != nil {
				return "", err
			}
		}
		if len(old) > maxEdited {
			return "", fmt.Errorf("%s is larger than the limit of %d MiB", name, maxEdited>>20)
		}
		content, err := edit(string(old))
		if err != nil {
			return "", err
		}
		args := []string{"sh", "-ec", `mkdir -p "$1"; cat >"$2"`, "sh", path.Dir(name), name}
		return checksumOf([]byte(content)), node.Exec(ctx, clusters.Command{Args: args, Stdin: strings.NewReader(content), Stdout: log, Stderr: log})
	}
	return f
}

// file is the shell form of a change to a file. It keeps a copy if a later step heals the change.
func (q *quoter) file(node, path string, change []Block) Commands {
	if change == nil || !q.isHealed() {
		return Commands{Do: change}
	}
	saved := q.saved()
	keep := q.on(node, `rm -f `+saved+`; [ ! -f %s ] || cp --preserve=mode,ownership -- %[1]s `+saved, path)
	return Commands{append(keep, change...), q.on(node, `if [ -e `+saved+` ]; then cp --preserve=mode,ownership -T -- `+saved+` %s; else rm -f -- %[1]s; fi`, path)}
}

// inPlace is a command that has Perl change $_, which is the whole of a file. A file such as /etc/hosts cannot be
// replaced, and the kubelet would read a temporary one beside a manifest.
func inPlace(change string) string {
	return `perl -0777e 'open F, "+<", shift or die "$!\n"; $_ = <F>; ` + change + `; seek F, 0, 0; truncate F, 0; print F; close F or die "$!\n"'`
}
