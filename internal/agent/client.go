package agent

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// restartPause keeps the probes of a dead machine from each starting a process.
const restartPause = time.Second

// Client talks to one machine's agent, which it starts when it is first needed and again after it has died.
type Client struct {
	// Start runs Serve on the machine, and returns its standard input and output.
	Start func() (io.ReadWriteCloser, error)

	mu      sync.Mutex
	session *yamux.Session
	started time.Time
}

// Close ends the agent and every stream.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil {
		return nil
	}
	return c.session.Close()
}

func (c *Client) connect() (*yamux.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil && (!c.session.IsClosed() || time.Since(c.started) < restartPause) {
		return c.session, nil
	}
	pipe, err := c.Start()
	if err != nil {
		return nil, err
	}
	c.started = time.Now()
	c.session, err = yamux.Client(pipe, muxConfig())
	return c.session, err
}

// stream closes as a socket does. A yamux stream would let a blocked Read wait for the other side.
type stream struct{ net.Conn }

func (s stream) Close() error { return errors.Join(s.SetReadDeadline(time.Unix(1, 0)), s.Conn.Close()) }

// ErrUnreachable marks the errors that say nothing about what was asked, as the agent itself did not answer.
var ErrUnreachable = errors.New("the machine does not answer")

func (c *Client) open(ctx context.Context, op operation, args ...string) (net.Conn, reply, error) {
	return c.openFor(ctx, request{Operation: op, Args: args})
}

func (c *Client) openFor(ctx context.Context, asked request) (net.Conn, reply, error) {
	// A call that comes too late must not start an agent that has been closed.
	if err := ctx.Err(); err != nil {
		return nil, reply{}, err
	}
	session, err := c.connect()
	if err != nil {
		return nil, reply{}, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	// yamux takes no context, and blocks once a frozen machine has let its buffers fill.
	done := make(chan opened)
	go func() {
		o := exchange(ctx, session, asked)
		select {
		case done <- o:
		case <-ctx.Done():
			if o.conn != nil {
				_ = o.conn.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.conn, o.answer, o.err
	case <-ctx.Done():
		return nil, reply{}, ctx.Err()
	}
}

type opened struct {
	conn   net.Conn
	answer reply
	err    error
}

func exchange(ctx context.Context, session *yamux.Session, asked request) opened {
	raw, err := session.Open()
	if err != nil {
		return opened{err: fmt.Errorf("%w: %w", ErrUnreachable, err)}
	}
	conn := stream{raw}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var answer reply
	if err = send(conn, asked); err == nil {
		answer, err = receive[reply](conn)
	}
	switch {
	case !stop():
		return opened{err: ctx.Err()}
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrUnreachable, err)
	case answer.Error != "":
		err = errors.New(answer.Error)
	default:
		return opened{conn: conn, answer: answer}
	}
	_ = conn.Close()
	return opened{err: err}
}

func (c *Client) ask(ctx context.Context, op operation, args ...string) (reply, error) {
	conn, answer, err := c.open(ctx, op, args...)
	if err == nil {
		_ = conn.Close()
	}
	return answer, err
}

// Dial connects from inside the machine, over TCP or to a unix socket.
func (c *Client) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, _, err := c.open(ctx, opDial, network, address)
	return conn, err
}

// Files returns the content of each regular file of a directory, by name.
func (c *Client) Files(ctx context.Context, dir string) (map[string][]byte, error) {
	answer, err := c.ask(ctx, opFiles, dir)
	return answer.Files, err
}

// Burn returns how long the machine took to give a thread this much CPU time.
func (c *Client) Burn(ctx context.Context, cpu time.Duration) (time.Duration, error) {
	answer, err := c.ask(ctx, opBurn, cpu.String())
	return time.Duration(answer.Nanoseconds), err
}

// Sync returns how long it took to sync a file. For a directory it writes and syncs a file of its own in there.
func (c *Client) Sync(ctx context.Context, path string) (time.Duration, error) {
	answer, err := c.ask(ctx, opSync, path)
	return time.Duration(answer.Nanoseconds), err
}

// Resolve looks a name up as Kubernetes' programs do, with Go's resolver.
func (c *Client) Resolve(ctx context.Context, name string) ([]string, error) {
	answer, err := c.ask(ctx, opResolve, name)
	return answer.Addresses, err
}

// Run passes on each line that a program prints, until it exits, ctx ends or each returns false.
// Unlike one that docker exec started, the program does not outlive the call.
func (c *Client) Run(ctx context.Context, args []string, each func(line string) bool) error {
	return c.lines(ctx, opRun, args, each)
}

// Tail does the same for the files that match a pattern, now or later, each from its beginning.
func (c *Client) Tail(ctx context.Context, pattern string, each func(line string) bool) error {
	return c.lines(ctx, opTail, []string{pattern}, each)
}

// lines returns nil only if each ended it.
func (c *Client) lines(ctx context.Context, op operation, args []string, each func(string) bool) error {
	conn, _, err := c.open(ctx, op, args...)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	scanner := bufio.NewScanner(conn)
	scanner.Buffer(nil, 1<<20)
	var last string
	for scanner.Scan() {
		if last = scanner.Text(); !each(last) {
			return nil
		}
	}
	return cmp.Or(ctx.Err(), scanner.Err(), fmt.Errorf("%s ended after printing %q", args[0], last))
}
