package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

const dialLimit = 10 * time.Second

// Serve answers a Client until the pipe closes.
func Serve(pipe io.ReadWriteCloser) error {
	session, err := yamux.Server(pipe, muxConfig())
	if err != nil {
		return err
	}
	// Followed programs have to be gone before the agent is.
	var followers sync.WaitGroup
	defer followers.Wait()
	for {
		conn, err := session.Accept()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		followers.Go(func() {
			defer func() { _ = conn.Close() }()
			if asked, err := receive[request](conn); err == nil && len(asked.Args) > 0 {
				serve(session, conn, asked)
			}
		})
	}
}

// serve drops the errors of the stream itself, as they mean that the client has gone.
func serve(session *yamux.Session, conn net.Conn, asked request) {
	answer := func(r reply, err error) bool {
		if err != nil {
			r.Error = err.Error()
		}
		return send(conn, r) == nil && err == nil
	}
	switch first := asked.Args[0]; asked.Operation {
	case opDial:
		target, err := net.DialTimeout(first, asked.Args[len(asked.Args)-1], dialLimit)
		if err == nil {
			defer func() { _ = target.Close() }()
		}
		if answer(reply{}, err) {
			go func() {
				_, _ = io.Copy(target, conn)
				_ = target.Close()
			}()
			_, _ = io.Copy(conn, target)
		}
	case opListen:
		listener, err := listen(first)
		if answer(reply{}, err) {
			forward(untilClosed(conn), listener, session)
		} else if err == nil {
			_ = listener.Close()
		}
	case opRun:
		_, err := exec.LookPath(first)
		if answer(reply{}, err) {
			cmd := exec.CommandContext(untilClosed(conn), first, asked.Args[1:]...)
			cmd.Stdout, cmd.Stderr, cmd.WaitDelay = conn, conn, time.Second
			_ = cmd.Run()
		}
	case opExecute:
		if answer(reply{}, nil) {
			execute(untilClosed(conn), asked, conn)
		}
	case opTail:
		if answer(reply{}, nil) {
			tail(untilClosed(conn), first, conn)
		}
	case opFiles:
		files, err := readFiles(first)
		answer(reply{Files: files}, err)
	case opFind:
		path, err := find(asked.Args)
		answer(reply{Path: path}, err)
	case opKeep:
		answer(reply{}, keep(first, asked.Args[len(asked.Args)-1]))
	case opBurn:
		start := time.Now()
		err := burn(first)
		answer(reply{Nanoseconds: int64(time.Since(start))}, err)
	case opSync:
		took, err := timeSync(first)
		answer(reply{Nanoseconds: int64(took)}, err)
	case opResolve:
		addresses, err := net.LookupHost(first)
		answer(reply{Addresses: addresses}, err)
	default:
		answer(reply{}, fmt.Errorf("the agent has no operation %q", asked.Operation))
	}
}

func untilClosed(conn net.Conn) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	return ctx
}
