// Package disk is a loopback FUSE filesystem whose syncs can be delayed,
// stalled or failed while programs are using it.
//
// The kernel locks an inode for the length of its sync. While the sync of a
// file is held, writes to that file wait too, and reads do not. While the sync
// of a directory is held, so are listing it, changing it and looking up a name
// in it for the first time.
package disk

import (
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"path"
	"strings"
	"time"
)

// Rule is a fault on the files at or under Path. Where rules overlap, a sync
// takes the longest delay, waits out every stall, and only then fails.
type Rule struct {
	// Path is absolute, as users of the mount see it.
	Path string
	// Delay is how long a sync takes in all, the real sync included.
	Delay time.Duration
	// Stall holds syncs until the rule is removed. Fail makes writes and syncs
	// return EIO.
	Stall, Fail bool
}

// check refuses a rule that would otherwise silently do nothing.
func (r Rule) check(mountpoint string) error {
	switch {
	case !path.IsAbs(r.Path):
		return fmt.Errorf("path %q is not absolute", r.Path)
	case !within(r.Path, mountpoint) && !within(mountpoint, r.Path):
		return fmt.Errorf("%s is not on the disk at %s", r.Path, mountpoint)
	case r.Delay < 0:
		return fmt.Errorf("delay %s is negative", r.Delay)
	}
	return nil
}

// within reports whether file is dir or lies under it. Both must be clean.
func within(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

// combine folds the rules that cover file into one.
func combine(rules []Rule, file string) Rule {
	sum := Rule{Path: file}
	for _, rule := range rules {
		if within(file, rule.Path) {
			sum.Delay = max(sum.Delay, rule.Delay)
			sum.Stall = sum.Stall || rule.Stall
			sum.Fail = sum.Fail || rule.Fail
		}
	}
	return sum
}

// Change puts a rule in force, or lifts it and releases the syncs that it holds. Rules form a set, so either can be
// done twice.
type Change struct {
	Rule    Rule
	InForce bool
}

// Send takes a fresh connection to the control socket, and returns once the change is made. The caller closes conn.
func (c Change) Send(conn net.Conn) error { return jsonrpc.NewClient(conn).Call("disk.Make", c, nil) }

type control struct {
	faults     *faults
	mountpoint string
}

func (c control) Make(change Change, _ *struct{}) error {
	change.Rule.Path = path.Clean(change.Rule.Path)
	if err := change.Rule.check(c.mountpoint); err != nil && change.InForce {
		return err
	}
	c.faults.set(change.Rule, change.InForce)
	return nil
}

func listen(control string) (net.Listener, error) {
	if err := os.Remove(control); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("removing the old control socket: %w", err)
	}
	return net.Listen("unix", control)
}

// accept serves changes until listener fails.
func accept(listener net.Listener, f *faults, mountpoint string) error {
	server := rpc.NewServer()
	if err := server.RegisterName("disk", control{f, mountpoint}); err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go server.ServeCodec(jsonrpc.NewServerCodec(conn))
	}
}
