// Package command is the one seam for running programs. Its errors carry the command and the end of its output.
package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const tailSize = 2000

// New prepares a command that ends, with its children, when ctx does.
//
// It gets a process group of its own, so that Ctrl-C reaches relapse alone and evidence can still be collected.
func New(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = os.Environ()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	signalOnOurDeath(cmd, syscall.SIGKILL)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Error is a command that could not start or did not exit with 0.
type Error struct {
	Command string
	// Output is the end of what it printed.
	Output string
	Err    error
}

func (e *Error) Error() string {
	if e.Output == "" {
		return fmt.Sprintf("%s: %v", e.Command, e.Err)
	}
	return fmt.Sprintf("%s: %v: %s", e.Command, e.Err, e.Output)
}

func (e *Error) Unwrap() error { return e.Err }

// Run runs cmd. Streams that the caller has set still get all of the output.
func Run(cmd *exec.Cmd) error {
	words := append([]string{filepath.Base(cmd.Args[0])}, cmd.Args[1:]...)
	return Attend(words, cmd.Stdout, cmd.Stderr, func(stdout, stderr io.Writer) error {
		cmd.Stdout, cmd.Stderr = stdout, stderr
		return cmd.Run()
	})
}

// Attend does the same for a program that run starts in a way of its own. The stdout that run gets may be nil.
func Attend(words []string, stdout, stderr io.Writer, run func(stdout, stderr io.Writer) error) error {
	var end tail
	if stdout == stderr {
		// One writer for both keeps the lines in order.
		stdout = tee(stdout, &end)
		stderr = stdout
	} else {
		stderr = tee(stderr, &end)
	}
	if err := run(stdout, stderr); err != nil {
		return &Error{Command: strings.Join(words, " "), Output: end.String(), Err: err}
	}
	return nil
}

// Output runs cmd and returns its standard output.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var out bytes.Buffer
	cmd.Stdout = &out
	err := Run(cmd)
	return out.Bytes(), err
}

func tee(w io.Writer, end *tail) io.Writer {
	if w == nil {
		return end
	}
	return io.MultiWriter(end, w)
}

type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if extra := len(t.data) - tailSize; extra > 0 {
		t.data, t.cut = t.data[extra:], true
	}
	return len(p), nil
}

// String drops a line that was cut, since half a token would slip past redaction.
func (t *tail) String() string {
	text := string(t.data)
	if t.cut {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}

// watchScript signals its own process group when its input ends, which the death of relapse brings about too.
const watchScript = `trap '' HUP TERM; read -r _; kill -"$0" 0`

// RunGroup is Run for a command from New that starts others, such as a build. They all get the signal when the
// context ends, and also when relapse is killed, upon which the kernel would end only the command itself.
func RunGroup(cmd *exec.Cmd, signal syscall.Signal) error {
	watcher := exec.Command("/bin/sh", "-c", watchScript, strconv.Itoa(int(signal)))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return fmt.Errorf("starting a shell to watch over %s: %w", cmd.Args[0], err)
	}
	defer func() {
		_ = lifeline.Close()
		_ = watcher.Wait() // It may die of its own signal.
	}()
	group := watcher.Process.Pid
	cmd.SysProcAttr.Pgid = group
	signalOnOurDeath(cmd, 0)
	cmd.Cancel = func() error { return syscall.Kill(-group, signal) }
	return Run(cmd)
}
