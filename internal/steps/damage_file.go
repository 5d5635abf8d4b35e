package steps

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "damageFile", Fields: "node path [offset=0] [length=4096] [truncate=false]", Deadline: 30 * time.Second,
		Doc: "Inverts `length` bytes, at most `1Mi`. `truncate` cuts the file off at `offset` instead, and excludes `length`.",
	}, func(a fields) DamageFile {
		action := DamageFile{
			Node:     a.AnyNode(),
			Path:     a.Required("path").Path(),
			Offset:   a.Optional("offset").Size(0, 0, 1<<40),
			Truncate: a.Optional("truncate").Boolean(),
		}
		if length := a.Optional("length"); !action.Truncate {
			action.Length = length.Size(4096, 1, 1<<20)
		} else if length.Given() {
			length.Failf("length does not go with truncate, which cuts off everything from offset on")
		}
		return action
	})
}

type DamageFile struct {
	Node, Path     string
	Offset, Length int64
	Truncate       bool
}

func (a DamageFile) String() string {
	if a.Truncate {
		return fmt.Sprintf("cut %s on %s off at byte %d", a.Path, a.Node, a.Offset)
	}
	return fmt.Sprintf("invert %s of %s on %s from byte %d on", scenario.Plural(a.Length, "byte"), a.Path, a.Node, a.Offset)
}

// damage goes by the damaged bytes alone, since the rest of a file such as a WAL keeps changing.
type damage struct {
	*file
	DamageFile
	inverted []byte
}

func (a DamageFile) fault(e env) Fault {
	node := e.Node(a.Node)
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

func (a DamageFile) shell(q *quoter) Commands {
	change, length := `seek F, $at, 0; print F ~$bytes`, fmt.Sprint(a.Length)
	if a.Truncate {
		change, length = `truncate F, $at or die "$!\n"`, "1"
	}
	return q.file(a.Node, a.Path, q.on(a.Node, `perl -e 'open F, "+<", shift or die "$!\n"; ($at, $n) = @ARGV; seek F, $at, 0; read F, $bytes, $n or die "the file ends before that\n"; `+change+`' %s %s %s`, a.Path, fmt.Sprint(a.Offset), length))
}
