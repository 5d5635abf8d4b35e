package hold

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is the kernel's struct seccomp_notif: a system call that waits for an answer.
type call struct {
	id         uint64
	thread     uint32
	_          uint32
	number     int32
	_          uint32
	_          uint64
	parameters [6]uint64
}

// notifier is the descriptor on which the kernel hands over the calls of a filter.
type notifier uintptr

// trapped are the calls with which Go and coreutils change files, and the one that opens a connection.
var trapped = []uint32{unix.SYS_OPENAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_CONNECT}

// startFiltered starts a program whose trapped calls, and those of its children, go to handle.
func startFiltered(cmd *exec.Cmd, handle func(notifier, call)) error {
	started := make(chan error)
	go func() {
		// Only this thread gets the filter, and hands it on to the program. It ends with the goroutine.
		runtime.LockOSThread()
		n, err := installFilter()
		if err == nil {
			go n.serve(handle)
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}

func installFilter() (notifier, error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for i, number := range trapped {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jt: uint8(len(trapped) - i)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	// Without the second flag a signal would make a call that is held start again, and count twice.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("it takes seccomp's user notification, as Linux has it from 5.19: %w", errno)
	}
	return notifier(fd), nil
}

func (n notifier) ioctl(request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(n), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (n notifier) serve(handle func(notifier, call)) {
	for {
		// The kernel hangs up once no process is left that has the filter.
		waiting := []unix.PollFd{{Fd: int32(n), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, -1); err == nil && waiting[0].Revents&unix.POLLHUP != 0 {
			return
		}
		// It fails for a caller that has just been interrupted or killed.
		if c := new(call); n.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c)) == nil {
			go handle(n, *c)
		}
	}
}

// waits reports whether the caller is still alive.
func (n notifier) waits(c call) bool {
	return n.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// answer lets a call go on or, with an error of the system, makes it fail so.
func (n notifier) answer(c call, failure error) error {
	response := struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if errno, fails := errors.AsType[syscall.Errno](failure); fails {
		response.errno, response.flags = -int32(errno), 0
	}
	return n.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
}

// answerWith makes a call return a copy of one of the holder's descriptors.
func (n notifier) answerWith(c call, fd uintptr) error {
	request := struct {
		id                       uint64
		flags, fd, _, descriptor uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, fd: uint32(fd), descriptor: unix.O_CLOEXEC}
	return n.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}
