package agent

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Program is one for the agent to run. Env is added to its environment.
type Program struct {
	Args, Env      []string
	Stdin          []byte
	Stdout, Stderr io.Writer
}

// piece is a part of a program's output or, last of all, its end.
type piece struct {
	Stdout, Stderr []byte
	Ended          bool
	ExitCode       int
	// Error is why it did not run.
	Error string
}

// Execute runs a program to its end. It is for short ones, of whose time a docker exec would take the most.
// The program and its children end with ctx, and with the connection to the agent.
func (c *Client) Execute(ctx context.Context, p Program) (exitCode int, _ error) {
	conn, _, err := c.openFor(ctx, request{Operation: opExecute, Args: p.Args, Env: p.Env, Stdin: p.Stdin})
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for pieces := gob.NewDecoder(conn); ; {
		var next piece
		switch err = pieces.Decode(&next); {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case err != nil:
			return 0, fmt.Errorf("%w: %w", ErrUnreachable, err)
		case next.Error != "":
			return 0, errors.New(next.Error)
		case next.Ended:
			return next.ExitCode, nil
		case len(next.Stderr) > 0:
			_, err = p.Stderr.Write(next.Stderr)
		default:
			_, err = p.Stdout.Write(next.Stdout)
		}
		if err != nil {
			return 0, err
		}
	}
}

// sender passes on each write as a piece.
type sender struct {
	*gob.Encoder
	stderr bool
}

func (s sender) Write(data []byte) (int, error) {
	next := piece{Stdout: data}
	if s.stderr {
		next = piece{Stderr: data}
	}
	return len(data), s.Encode(next)
}

func execute(ctx context.Context, asked request, conn io.Writer) {
	pieces := gob.NewEncoder(conn)
	cmd := exec.CommandContext(ctx, asked.Args[0], asked.Args[1:]...)
	cmd.Env = append(os.Environ(), asked.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(asked.Stdin), sender{pieces, false}, sender{pieces, true}
	// Killing only a timeout or a shell would leave what that has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = outputLimit
	err := cmd.Run()
	end := piece{Ended: true, ExitCode: cmd.ProcessState.ExitCode()}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		end.Error = err.Error()
	}
	_ = pieces.Encode(end) // The client has gone.
}

// outputLimit is how long the rest of a program's output may take once it has exited. A busy client can be slow to
// read that, and a child that lives on may never close it.
const outputLimit = time.Minute
