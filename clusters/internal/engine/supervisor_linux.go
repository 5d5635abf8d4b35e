package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/clusters/internal/role"
	"github.com/relapse/relapse/internal/wait"
)

// The supervisor is this same executable in another role. Dispatching here makes that work in any program
// that imports relapse, test binaries included.
func init() {
	// Anywhere but in a PID namespace of its own, it would kill what is not its own.
	if _, given := role.Given(supervisorName); !given || len(os.Args) != 3 || os.Getpid() != 1 {
		return
	}
	role.Drop()
	if err := supervise(private{os.Args[1]}, os.Args[2] == "true"); err != nil {
		fmt.Fprintln(os.Stderr, supervisorName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// supervise is process 1 of the engine's own namespaces. It leaves no process and no cgroup behind.
func supervise(p private, keep bool) error {
	ended := make(chan error, 2)
	if !keep {
		// A run that stops its engine waits for that before it closes this pipe. So the run has died, and nobody
		// is left to care how the containers end.
		go func() {
			_, err := io.Copy(io.Discard, os.Stdin)
			ended <- err
		}()
	}
	go func() { ended <- runDaemons(p) }()
	return errors.Join(<-ended, endNamespace(context.Background(), p.cgroup()))
}

// endNamespace kills all the other processes of the engine. The kernel would as process 1 exits, but that leaves
// their cgroups, and on cgroup v1 a paused container for good.
func endNamespace(ctx context.Context, cgroup string) error {
	return wait.For(ctx, "the engine's processes to end", 10*time.Millisecond, 30*time.Second, func(context.Context) error {
		// From process 1 of a PID namespace, this reaches that namespace alone.
		_ = syscall.Kill(-1, syscall.SIGKILL)
		thawCgroups(cgroupRoot, cgroup)
		for {
			pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
			if errors.Is(err, syscall.ECHILD) {
				return removeCgroups(cgroupRoot, cgroup)
			}
			if pid <= 0 {
				return errors.New("some are still there")
			}
		}
	})
}

// runDaemons returns once dockerd has exited, which SIGTERM asks of it.
func runDaemons(p private) error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	if err := isolateMounts(); err != nil {
		return err
	}
	if err := raiseLoopback(); err != nil {
		return err
	}

	// The opt plugin would make a directory in the host's /opt.
	const containerdConfig = "version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\", \"io.containerd.internal.v1.opt\"]\n"
	// Docker 29 would keep its images in containerd's root, which is in memory here.
	const dockerConfig = `{"features": {"containerd-snapshotter": false}}`
	if err := errors.Join(os.WriteFile("/run/containerd.toml", []byte(containerdConfig), 0o600), os.WriteFile("/run/daemon.json", []byte(dockerConfig), 0o600)); err != nil {
		return err
	}
	if _, err := spawn("containerd", "--config=/run/containerd.toml", "--root=/run/containerd-root", "--address="+containerdPath); err != nil {
		return err
	}
	dockerd, err := spawn("dockerd", "--config-file=/run/daemon.json", "--host=unix://"+socketPath, "--containerd="+containerdPath,
		"--data-root="+filepath.Join(p.dir, "data"), "--bridge=none", "--iptables=false", "--ip-masq=false", "--shutdown-timeout=1",
		// A relative parent keeps the nodes inside whatever limits relapse itself runs under.
		"--exec-opt=native.cgroupdriver=cgroupfs", "--cgroup-parent="+p.cgroup())
	if err != nil {
		return err
	}
	go func() {
		<-stop
		_ = dockerd.Signal(syscall.SIGTERM)
	}()

	// Process 1 inherits every orphan, and must reap them.
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == dockerd.Pid {
			return nil
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func spawn(name string, args ...string) (*os.Process, error) {
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err := cmd.Start()
	return cmd.Process, err
}

// isolateMounts gives the daemons their own copy of each place on the host that they write to.
func isolateMounts() error {
	type mount struct {
		source, target, kind string
		flags                uintptr
	}
	mounts := []mount{
		{"", "/", "", unix.MS_REC | unix.MS_PRIVATE},
		{"proc", "/proc", "proc", 0},
		{"tmpfs", "/run", "tmpfs", 0},
		// dockerd raises the host's kernel.keys limits if it can.
		{"/proc/sys/kernel", "/proc/sys/kernel", "", unix.MS_BIND},
		{"", "/proc/sys/kernel", "", unix.MS_BIND | unix.MS_REMOUNT | unix.MS_RDONLY},
	}
	for _, m := range mounts {
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, ""); err != nil {
			return fmt.Errorf("mounting %s: %w", m.target, err)
		}
	}
	// Older dockerds write a key under /etc/docker, whatever their flags say.
	if err := errors.Join(os.Mkdir("/run/etc", 0o755), os.Mkdir("/run/etc-work", 0o755)); err != nil {
		return err
	}
	if err := unix.Mount("overlay", "/etc", "overlay", 0, "lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-work"); err != nil {
		return fmt.Errorf("mounting an overlay on /etc: %w", err)
	}
	// The host's resolvers are out of reach, so a lookup should fail at once.
	return errors.Join(os.RemoveAll("/etc/resolv.conf"), os.WriteFile("/etc/resolv.conf", []byte("nameserver 127.0.0.1\n"), 0o644))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
