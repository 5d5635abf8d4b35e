package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
)

const maxChangeBytes = 64 << 10

type change struct {
	Rule    Rule
	InForce bool
}

type answer struct {
	Refusal string
}

// Add sends rule over a fresh connection to the control socket and waits until
// it is in force. Rules form a set: adding one twice is the same as adding it
// once. The caller closes conn.
func Add(conn net.Conn, rule Rule) error {
	if err := send(conn, change{rule, true}); err != nil {
		return fmt.Errorf("adding a disk fault: %w", err)
	}
	return nil
}

// Remove undoes Add and releases the syncs that rule holds. Removing a rule
// that is not there is no error.
func Remove(conn net.Conn, rule Rule) error {
	if err := send(conn, change{rule, false}); err != nil {
		return fmt.Errorf("removing a disk fault: %w", err)
	}
	return nil
}

func send(conn net.Conn, c change) error {
	if err := json.NewEncoder(conn).Encode(c); err != nil {
		return err
	}
	var a answer
	if err := json.NewDecoder(conn).Decode(&a); err != nil {
		return fmt.Errorf("reading the answer: %w", err)
	}
	if a.Refusal != "" {
		return errors.New(a.Refusal)
	}
	return nil
}

func listen(control string) (net.Listener, error) {
	if err := os.Remove(control); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("removing the old control socket: %w", err)
	}
	return net.Listen("unix", control)
}

// accept applies one change from each connection until listener fails.
func accept(listener net.Listener, f *faults, mountpoint string) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer func() { _ = conn.Close() }()
			var a answer
			if err := apply(conn, f, mountpoint); err != nil {
				a.Refusal = err.Error()
			}
			_ = json.NewEncoder(conn).Encode(a)
		}()
	}
}

func apply(conn net.Conn, f *faults, mountpoint string) error {
	var c change
	if err := json.NewDecoder(io.LimitReader(conn, maxChangeBytes)).Decode(&c); err != nil {
		return fmt.Errorf("reading the change: %w", err)
	}
	c.Rule.Path = path.Clean(c.Rule.Path)
	if err := c.Rule.check(mountpoint); err != nil && c.InForce {
		return err
	}
	f.set(c.Rule, c.InForce)
	return nil
}
