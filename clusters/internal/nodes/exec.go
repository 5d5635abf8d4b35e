package nodes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/command"
)

func (n *Node) Exec(ctx context.Context, c clusters.Command) error {
	// The engine refuses at once what a paused node's agent would leave unanswered.
	if !c.Quick || n.Power() == clusters.Paused || n.Power() == clusters.Stopped {
		return n.execByEngine(ctx, c)
	}
	var stdin []byte
	if c.Stdin != nil {
		var err error
		if stdin, err = io.ReadAll(c.Stdin); err != nil {
			return err
		}
		c.Stdin = bytes.NewReader(stdin)
	}
	printed, err := n.execByAgent(ctx, c, stdin)
	if errors.Is(err, agent.ErrUnreachable) && !printed {
		return n.execByEngine(ctx, c)
	}
	return err
}

func (n *Node) execByEngine(ctx context.Context, c clusters.Command) error {
	args := []string{"exec"}
	if c.Stdin != nil {
		args = append(args, "--interactive")
	}
	cmd, err := n.command(ctx, args, c.Args...)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return command.Run(cmd)
}

func (n *Node) execByAgent(ctx context.Context, c clusters.Command, stdin []byte) (printed bool, err error) {
	err = command.Attend(append([]string{n.name + ":"}, c.Args...), c.Stdout, c.Stderr, func(stdout, stderr io.Writer) error {
		code, err := n.agent.Execute(ctx, agent.Program{Args: c.Args, Stdin: stdin, Stdout: noticed{stdout, &printed}, Stderr: noticed{stderr, &printed}})
		if err == nil && code != 0 {
			return fmt.Errorf("exit status %d", code)
		}
		return err
	})
	return printed, err
}

// noticed notes that it has been written to. Without a writer it drops what it gets.
type noticed struct {
	to      io.Writer
	written *bool
}

func (w noticed) Write(data []byte) (int, error) {
	if *w.written = true; w.to == nil {
		return len(data), nil
	}
	return w.to.Write(data)
}
