package agent

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"time"
)

// Outcome is how a program ended, and what it printed.
type Outcome struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Execute runs a program to its end, with env added to its environment. It is for short ones, of whose time a docker
// exec would take the most.
func (c *Client) Execute(ctx context.Context, args, env []string, stdin []byte) (Outcome, error) {
	answer, err := c.askFor(ctx, request{Operation: opExecute, Args: args, Env: env, Stdin: stdin})
	return answer.Outcome, err
}

func execute(ctx context.Context, asked request) (Outcome, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, asked.Args[0], asked.Args[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), asked.Env...), time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(asked.Stdin), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return Outcome{stdout.Bytes(), stderr.Bytes(), cmd.ProcessState.ExitCode()}, err
}
