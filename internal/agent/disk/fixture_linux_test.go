package disk

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/internal/wait"
)

const roleVariable = "RELAPSE_DISK_TEST_ROLE"

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case "serve":
		err = serveIn(os.Args[1])
	case "sync":
		var file *os.File
		if file, err = os.Open(os.Args[1]); err == nil {
			err = file.Sync()
		}
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serveIn(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := Serve(ctx, dir+"/backing", dir+"/mount", dir+"/control", func() { fmt.Println("ready") }); err != nil {
		return err
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(dir+"/mount", &stat); err != nil || stat.Type == unix.FUSE_SUPER_MAGIC {
		return errors.Join(errors.New("still mounted"), err)
	}
	return nil
}

func child(t *testing.T, role, argument string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], argument)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// fixture is a disk that a child serves in its own mount namespace, so that the
// mount dies with it. Tests reach in through /proc.
type fixture struct {
	*testing.T
	dir    string
	server *exec.Cmd
}

func mounted(t *testing.T) fixture {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		t.Skipf("mounting needs /dev/fuse: %v", err)
	}
	_ = device.Close()
	if os.Geteuid() != 0 {
		t.Skip("mounting needs root")
	}
	// t.TempDir has the test's name in it, which is too long for a socket.
	dir, err := os.MkdirTemp("", "disk")
	f := fixture{t, dir, child(t, "serve", dir)}
	f.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f.must(os.Mkdir(dir+"/backing", 0o700))
	f.must(os.Mkdir(dir+"/mount", 0o700))
	f.must(os.WriteFile(dir+"/control", nil, 0o600))
	f.server.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	out, err := f.server.StdoutPipe()
	f.must(err)
	if err = f.server.Start(); errors.Is(err, syscall.EPERM) {
		t.Skipf("mounting needs CAP_SYS_ADMIN: %v", err)
	}
	f.must(err)
	t.Cleanup(func() { _ = f.server.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	f.must(err)
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) path(name string) string {
	return fmt.Sprintf("/proc/%d/root%s/mount/%s", f.server.Process.Pid, f.dir, name)
}

func (f fixture) open(name string, flags int) *os.File {
	f.Helper()
	file, err := os.OpenFile(f.path(name), flags, 0o600)
	f.must(err)
	f.Cleanup(func() { _ = file.Close() })
	return file
}

func (f fixture) create(name string) *os.File {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	file := f.open(name, os.O_RDWR|os.O_CREATE)
	_, err := io.WriteString(file, "data")
	f.must(err)
	return file
}

// change takes the rule's path as relative to the mount.
func (f fixture) change(inForce bool, rule Rule) error {
	conn, err := net.Dial("unix", f.dir+"/control")
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	rule.Path = f.dir + "/mount/" + rule.Path
	return Change{rule, inForce}.Send(conn)
}

// stalled starts a process that syncs name, and waits until it is in that call.
func (f fixture) stalled(name string) (cmd *exec.Cmd, thread int) {
	f.Helper()
	cmd = child(f.T, "sync", f.path(name))
	f.must(cmd.Start())
	f.Cleanup(func() { _ = cmd.Wait() })
	f.must(wait.For(f.Context(), "the sync", time.Millisecond, time.Minute, func(context.Context) error {
		tasks := fmt.Sprintf("/proc/%d/task/", cmd.Process.Pid)
		threads, _ := os.ReadDir(tasks)
		for _, entry := range threads {
			text, _ := os.ReadFile(tasks + entry.Name() + "/syscall")
			var call int
			if _, err := fmt.Sscan(entry.Name()+" "+string(text), &thread, &call); err == nil && call == unix.SYS_FSYNC {
				return nil
			}
		}
		return errors.New("no thread is in fsync")
	}))
	return cmd, thread
}
