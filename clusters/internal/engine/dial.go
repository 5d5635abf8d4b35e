package engine

import (
	"context"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Dial connects to the engine's API. It goes through the docker program, which knows every way of reaching an engine.
// The connection ends with ctx at the latest.
func (e *Engine) Dial(ctx context.Context) (net.Conn, error) {
	// Unlike pipes, a socket can end one direction alone.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	near, far := os.NewFile(uintptr(pair[0]), "engine"), os.NewFile(uintptr(pair[1]), "engine")
	defer func() { _ = errors.Join(near.Close(), far.Close()) }()
	cmd := e.Command(ctx, "system", "dial-stdio")
	cmd.Stdin, cmd.Stdout = far, far
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // The connection's reader learns of the end.
	return net.FileConn(near)
}
