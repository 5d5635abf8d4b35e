package agent

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/hashicorp/yamux"
)

// Listen serves a unix socket or a TCP address inside the machine, until the listener is closed or the agent dies.
// A Client can have only one at a time.
func (c *Client) Listen(ctx context.Context, address string) (net.Listener, error) {
	lifeline, _, err := c.open(ctx, opListen, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := &listener{session: c.session, lifeline: lifeline}
	l.open, l.stop = context.WithCancel(context.Background())
	return l, nil
}

// listener takes the streams that the agent opens, one for each connection.
type listener struct {
	session  *yamux.Session
	lifeline net.Conn
	open     context.Context
	stop     context.CancelFunc
}

func (l *listener) Addr() net.Addr { return l.session.Addr() }

func (l *listener) Accept() (net.Conn, error) {
	raw, err := l.session.AcceptStreamWithContext(l.open)
	if err != nil {
		return nil, err
	}
	return stream{raw}, nil
}

func (l *listener) Close() error {
	l.stop()
	return l.lifeline.Close()
}

// CloseWrite is what closing a yamux stream does.
func (s stream) CloseWrite() error { return s.Conn.Close() }

func listen(address string) (net.Listener, error) {
	if !filepath.IsAbs(address) {
		return net.Listen("tcp", address)
	}
	// An agent that died has left its socket.
	if err := errors.Join(os.MkdirAll(filepath.Dir(address), 0o700), os.RemoveAll(address)); err != nil {
		return nil, err
	}
	return net.Listen("unix", address)
}

// forward lets each direction of a connection end by itself, as docker exec needs for its standard input.
func forward(ctx context.Context, from net.Listener, session *yamux.Session) {
	defer context.AfterFunc(ctx, func() { _ = from.Close() })()
	for {
		local, err := from.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = local.Close() }()
			remote, err := session.Open()
			if err != nil {
				return
			}
			sent := make(chan struct{})
			go func() {
				defer close(sent)
				_, _ = io.Copy(remote, local)
				_ = remote.Close()
			}()
			_, _ = io.Copy(local, remote)
			_ = local.(interface{ CloseWrite() error }).CloseWrite()
			<-sent
		}()
	}
}
