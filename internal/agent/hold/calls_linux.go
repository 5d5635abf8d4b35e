package hold

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path"
	"regexp"
	"syscall"

	"golang.org/x/sys/unix"
)

// caller is a thread that waits in a trapped call.
type caller struct {
	notifier
	call
	memory *os.File
}

func (h *holder) handle(n notifier, c call, signers map[uint16]*signer) {
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", c.thread), os.O_RDWR, 0)
	if err == nil {
		defer func() { _ = memory.Close() }()
		if c.number == unix.SYS_CONNECT {
			err = h.connect(caller{n, c, memory}, signers)
		} else {
			err = h.change(caller{n, c, memory})
		}
	}
	if err != nil && n.waits(c) {
		h.giveUp(fmt.Errorf("system call %d: %w", c.number, err))
	}
}

// pathAt reads the path that the parameters from this one on name: a directory's descriptor, and a text.
func (c caller) pathAt(parameter int) (string, error) {
	text := make([]byte, unix.PathMax)
	read, err := c.memory.ReadAt(text, int64(c.parameters[parameter+1]))
	name, _, ended := bytes.Cut(text[:read], []byte{0})
	if !ended {
		return "", cmp.Or[error](err, unix.ENAMETOOLONG)
	} else if path.IsAbs(string(name)) {
		return path.Clean(string(name)), nil
	}
	link := "cwd"
	if fd := int32(c.parameters[parameter]); fd != unix.AT_FDCWD {
		link = fmt.Sprint("fd/", fd)
	}
	dir, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", c.thread, link))
	return path.Join(dir, string(name)), err
}

// volatile is what no restart of a node keeps.
var volatile = regexp.MustCompile(`^/(dev|proc|sys|run)/`)

// change handles a call that may write, move or remove a file.
func (h *holder) change(c caller) error {
	flags := int(c.parameters[2])
	if c.number == unix.SYS_OPENAT && flags&unix.O_ACCMODE == unix.O_RDONLY {
		return c.answer(c.call, nil)
	}
	file, err := c.pathAt(0)
	if err != nil {
		return err
	}
	info, missing := os.Lstat(file)
	name := "write " + file
	switch c.number {
	case unix.SYS_UNLINKAT:
		name = "remove " + file
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		to, err := c.pathAt(2)
		if err != nil {
			return err
		}
		name = "move " + file + " to " + to
	}
	if volatile.MatchString(file) || missing != nil && c.number != unix.SYS_OPENAT || c.number == unix.SYS_UNLINKAT && info.IsDir() {
		return c.answer(c.call, nil)
	}
	h.enter()
	defer h.mu.Unlock()
	if h.askFor(name) != FailWrite {
		return c.answer(c.call, nil)
	}
	outcome := "the move of " + file + " got ENOSPC"
	if c.number == unix.SYS_OPENAT {
		outcome, err = file+" is open, and each write to it gets ENOSPC", c.openFull(file, flags)
	} else {
		err = c.answer(c.call, unix.ENOSPC)
	}
	if err != nil {
		h.send(report{Missed: err.Error()})
		return c.answer(c.call, nil)
	}
	h.send(report{Outcome: outcome})
	return nil
}

// openFull does what a full disk does: the file is made or emptied, and only the writes fail.
func (c caller) openFull(file string, flags int) error {
	opened, err := os.OpenFile(file, flags, fs.FileMode(c.parameters[3]).Perm())
	if err != nil {
		return err
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err := errors.Join(opened.Close(), err); err != nil {
		return err
	}
	return errors.Join(c.answerWith(c.call, full.Fd()), full.Close())
}

// connect sends a connection for the API or etcd to the proxy, by changing the address in the caller's memory.
func (h *holder) connect(c caller, signers map[uint16]*signer) error {
	at := int64(c.parameters[1])
	raw := make([]byte, min(c.parameters[2], unix.SizeofSockaddrInet6))
	if _, err := c.memory.ReadAt(raw, at); err != nil {
		return err
	}
	var host []byte
	if len(raw) == unix.SizeofSockaddrInet4 && binary.NativeEndian.Uint16(raw) == unix.AF_INET {
		host = raw[4:8]
	} else if len(raw) == unix.SizeofSockaddrInet6 && binary.NativeEndian.Uint16(raw) == unix.AF_INET6 {
		host = raw[8:24]
	}
	address, isIP := netip.AddrFromSlice(host)
	if !isIP || signers[binary.BigEndian.Uint16(raw[2:])] == nil {
		return c.answer(c.call, nil)
	}
	to := netip.AddrPortFrom(address, binary.BigEndian.Uint16(raw[2:]))
	proxy, err := h.intercept(to, signers[to.Port()])
	if _, ofSystem := errors.AsType[syscall.Errno](err); ofSystem {
		return c.answer(c.call, err)
	} else if err != nil {
		return err
	}
	copy(host, proxy.Addr().AsSlice())
	binary.BigEndian.PutUint16(raw[2:], proxy.Port())
	if _, err := c.memory.WriteAt(raw, at); err != nil {
		return err
	}
	return c.answer(c.call, nil)
}
