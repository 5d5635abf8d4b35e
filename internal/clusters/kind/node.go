package kind

import (
	"context"
	"io"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/clusters/engine"
	"github.com/relapse/relapse/internal/command"
)

type node struct {
	engine          *engine.Engine
	name, container string
}

func (n node) Name() string     { return n.name }
func (n node) Hostname() string { return n.container }

func (n node) Exec(ctx context.Context, c clusters.Command) error {
	args := []string{"exec"}
	if c.Stdin != nil {
		args = append(args, "--interactive")
	}
	cmd := n.engine.Command(ctx, append(append(args, n.container), c.Args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return command.Run(cmd)
}

func (n node) Console(ctx context.Context, out io.Writer) error { return n.docker(ctx, out, "logs") }
func (n node) Inspect(ctx context.Context, out io.Writer) error { return n.docker(ctx, out, "inspect") }

func (n node) docker(ctx context.Context, out io.Writer, verb string) error {
	cmd := n.engine.Command(ctx, verb, n.container)
	cmd.Stdout, cmd.Stderr = out, out
	return command.Run(cmd)
}
