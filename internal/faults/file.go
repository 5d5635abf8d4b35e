package faults

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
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

// copyFile uses cp, as an administrator would, so that the kubelet sees the same file events.
func copyFile(node clusters.Node, a scenario.CopyFile) *file {
	return &file{node: node, path: a.To, change: func(ctx context.Context, log io.Writer) (string, error) {
		if err := clusters.Run(ctx, node, log, []string{"cp", "--no-target-directory", "--", a.From, a.To}); err != nil {
			return "", err
		}
		// The source need not be a regular file: /dev/null empties the target.
		out, err := clusters.Output(ctx, node, "sh", "-c", `sha256sum <"$1"`, "sh", a.From)
		return fmt.Sprintf("sha256 %.12s", out), err
	}}
}

func removeFile(node clusters.Node, a scenario.RemoveFile) *file {
	return &file{node: node, path: a.Path, change: func(ctx context.Context, log io.Writer) (string, error) {
		return missing, clusters.Run(ctx, node, log, []string{"rm", "--", a.Path})
	}}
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

func editFile(node clusters.Node, a scenario.EditFile) *file {
	return rewrite(node, a.Path, func(old string) (string, error) {
		edited := a.Replace.ReplaceAllLiteralString(old, a.With)
		if edited == old {
			return "", fmt.Errorf("%s is missing, or has nothing that replacing `%s` would change", a.Path, a.Replace)
		}
		return edited, nil
	})
}

// damage goes by the damaged bytes alone, since the rest of a file such as a WAL keeps changing.
type damage struct {
	*file
	scenario.DamageFile
	inverted []byte
}

func damageFile(node clusters.Node, a scenario.DamageFile) *damage {
	d := &damage{file: &file{node: node, path: a.Path}, DamageFile: a}
	d.change = func(ctx context.Context, log io.Writer) (string, error) {
		original, err := d.read(ctx)
		if err != nil {
			return "", err
		}
		if len(original) == 0 {
			return "", fmt.Errorf("%s ends before offset %d", a.Path, a.Offset)
		}
		if a.Truncate {
			return "", clusters.Run(ctx, node, log, []string{"truncate", fmt.Sprintf("--size=%d", a.Offset), "--", a.Path})
		}
		for _, b := range original {
			d.inverted = append(d.inverted, ^b)
		}
		args := []string{"dd", "of=" + a.Path, "oflag=seek_bytes", fmt.Sprintf("seek=%d", a.Offset), "conv=notrunc", "status=none"}
		return "", node.Exec(ctx, clusters.Command{Args: args, Stdin: bytes.NewReader(d.inverted), Stdout: log, Stderr: log})
	}
	return d
}

func (d *damage) read(ctx context.Context) ([]byte, error) {
	return clusters.Output(ctx, d.node, "dd", "if="+d.Path, "iflag=skip_bytes,count_bytes", fmt.Sprintf("skip=%d", d.Offset), fmt.Sprintf("count=%d", max(d.Length, 1)), "status=none")
}

func (d *damage) Confirm(ctx context.Context) (string, error) {
	got, err := d.read(ctx)
	switch {
	case err != nil:
		return "", err
	case !bytes.Equal(got, d.inverted):
		return "", fmt.Errorf("%s has been written again at offset %d", d.Path, d.Offset)
	case d.Truncate:
		return fmt.Sprintf("%s ends at offset %d", d.Path, d.Offset), nil
	}
	return fmt.Sprintf("%d bytes of %s are inverted from offset %d", len(got), d.Path, d.Offset), nil
}
