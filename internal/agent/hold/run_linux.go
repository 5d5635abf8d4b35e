package hold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

const podInterval = 100 * time.Millisecond

// Run waits for relapse on a socket, runs a program, and returns its exit code as a shell would give it.
func Run(ctx context.Context, socket string, args []string) (int, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return 0, err
	}
	stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
	conn, err := listener.Accept()
	if stop(); errors.Join(err, listener.Close()) != nil {
		return 0, fmt.Errorf("waiting for relapse: %w", err)
	}
	defer func() { _ = conn.Close() }()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return run(ctx, conn, cmd)
}

func run(ctx context.Context, conn io.ReadWriter, cmd *exec.Cmd) (code int, err error) {
	h := &holder{from: json.NewDecoder(conn), to: json.NewEncoder(conn), pods: watchPods(os.DirFS("/var/log/pods"))}
	defer func() {
		// This also lets a moment that is still open come to its end.
		h.mu.Lock()
		defer h.mu.Unlock()
		if err != nil {
			h.send(report{Trouble: err.Error()})
		}
	}()
	var authorities Authorities
	if err := h.from.Decode(&authorities); err != nil {
		return 0, err
	}
	api, apiErr := newSigner(authorities.API)
	etcd, err := newSigner(authorities.Etcd)
	if err := errors.Join(apiErr, err); err != nil {
		return 0, fmt.Errorf("it takes the keys of the cluster's certificate authorities: %w", err)
	}

	running, exited := context.WithCancel(context.WithoutCancel(ctx))
	defer exited()
	h.kill = func() {
		if running.Err() == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may just have exited.
		}
		<-running.Done()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	signers := map[uint16]*signer{apiPort: api, etcdPort: etcd}
	// No moment is handled before kill knows the process.
	h.mu.Lock()
	err = startFiltered(cmd, func(n notifier, c call) { h.handle(n, c, signers) })
	if h.mu.Unlock(); err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, h.kill)()
	go wait.Every(running, podInterval, h.pass)
	_ = cmd.Wait() // The status has all that matters.
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
