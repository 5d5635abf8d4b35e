package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/clusters/internal/role"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/wait"
)

var privateNeeds = []debian.Need{
	{Program: "dockerd", Package: "docker.io"},
	{Program: "docker", Package: "docker.io"},
	{Program: "containerd", Package: "containerd"},
	{Program: "runc", Package: "runc"},
	{Program: "iptables", Package: "iptables"},
}

// CheckPrivate says why a private engine cannot start here, or lists the packages that it would first have to fetch.
func CheckPrivate() ([]string, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("no Docker engine answers: start one and get access to its socket (sudo usermod -aG docker $USER, then log in again), " +
			"set DOCKER_HOST, or run as root so that relapse can start its own")
	}
	if err := canNestCgroups(cgroupRoot); err != nil {
		return nil, err
	}
	return debian.Missing(privateNeeds...)
}

const (
	supervisorName = "relapse-engine"
	socketPath     = "/run/docker.sock"
	containerdPath = "/run/containerd/containerd.sock"
)

// private is the state of the private engine of one cache.
type private struct{ dir string }

func privateOf(store *cache.Cache) private { return private{filepath.Join(store.Dir, "engine")} }

func openPrivate(ctx context.Context, store *cache.Cache, keep bool) (*Engine, error) {
	if _, err := CheckPrivate(); err != nil {
		return nil, err
	}
	tools, err := debian.Provide(ctx, store, privateNeeds...)
	if err != nil {
		return nil, err
	}
	// Two daemons cannot share one data directory, so runs take turns.
	unlock, err := store.Lock(ctx, "engine")
	if err != nil {
		return nil, err
	}
	p := privateOf(store)
	e := &Engine{Private: true, Client: tools.Find("docker"), owner: store.Owner()}

	pid, kept := p.supervisor()
	if kept {
		// An earlier run kept it for its user, and only relapse clean ends it.
		e.Env, e.close = p.clientEnv(pid), func(context.Context) error { unlock(); return nil }
		if err := e.ping(ctx); err != nil {
			unlock()
			return nil, fmt.Errorf("the engine that an earlier run kept does not answer, so run relapse clean: %w", err)
		}
		return e, nil
	}
	var lifeline *os.File
	// If there is one, its run has been killed, or that would hold the lock.
	if err = p.stop(ctx); err == nil {
		lifeline, err = p.start(ctx, tools, keep)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	e.Env = p.clientEnv(p.pid())
	stop := func(ctx context.Context) error {
		defer unlock()
		return errors.Join(p.stop(ctx), lifeline.Close())
	}
	err = store.Progress.Do("set-up: start a private dockerd", func() error { return p.awaitReady(ctx, e) })
	if err != nil {
		return nil, errors.Join(err, stop(context.WithoutCancel(ctx)))
	}
	e.close = stop
	if keep {
		e.close = func(ctx context.Context) error {
			if containers, err := e.Containers(ctx); err == nil && len(containers) == 0 {
				return stop(ctx)
			}
			unlock()
			return lifeline.Close()
		}
	}
	return e, nil
}

// Kept returns the private engine if it is running, and otherwise nil. It does not wait for a run that is using it.
func Kept(ctx context.Context, store *cache.Cache) (*Engine, error) {
	p := privateOf(store)
	pid := p.pid()
	if pid == 0 {
		return nil, nil
	}
	tools, err := debian.Provide(ctx, store, privateNeeds...)
	if err != nil {
		return nil, err
	}
	return &Engine{Private: true, Client: tools.Find("docker"), Env: p.clientEnv(pid), owner: store.Owner()}, nil
}

// start launches the supervisor. Unless keep is set, it exits when the returned file closes, however that comes about.
func (p private) start(ctx context.Context, tools debian.Toolbox, keep bool) (lifeline *os.File, err error) {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return nil, err
	}
	log, err := os.Create(p.logPath())
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	reader, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()

	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{supervisorName, p.dir, strconv.FormatBool(keep)},
		Env: tools.Env(), Dir: "/", Stdin: reader, Stdout: log, Stderr: log,
		SysProcAttr: ownNamespaces(),
	}
	given, err := role.Give(cmd, supervisorName, nil)
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	defer func() { _ = given.Close() }()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("making namespaces for a private dockerd, which needs CAP_SYS_ADMIN: %w", err), lifeline.Close())
	}
	var exited atomic.Bool
	go func() {
		_ = cmd.Wait() // Its log says why it ended.
		exited.Store(true)
	}()
	if err = os.WriteFile(p.pidPath(), []byte(strconv.Itoa(cmd.Process.Pid)), 0o600); err == nil {
		// Start returns in the middle of exec, when the process has no command line yet to be known by.
		err = wait.For(ctx, "the engine's first process", time.Millisecond, time.Minute, func(context.Context) error {
			if p.pid() == 0 && !exited.Load() {
				return errors.New("it has no command line")
			}
			return nil
		})
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), lifeline.Close())
	}
	return lifeline, nil
}

func (p private) awaitReady(ctx context.Context, e *Engine) error {
	err := wait.For(ctx, "dockerd", 200*time.Millisecond, time.Minute, func(ctx context.Context) error {
		if p.pid() == 0 {
			return wait.GiveUp(errors.New("the private dockerd exited as it started"))
		}
		return e.ping(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w: see %s", err, p.logPath())
	}
	// Any cluster in a daemon that has just started is what a killed run left.
	_, err = e.RemoveAll(ctx)
	return err
}

// supervisor returns its process id, or 0 if it is not running, and whether it is to outlive its run. A recycled id is
// told apart by its command line.
func (p private) supervisor() (pid int, keep bool) {
	text, _ := os.ReadFile(p.pidPath())
	pid, _ = strconv.Atoi(string(text))
	cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	rest, ours := strings.CutPrefix(string(cmdline), supervisorName+"\x00"+p.dir+"\x00")
	if !ours {
		return 0, false
	}
	return pid, rest == "true\x00"
}

func (p private) pid() int {
	pid, _ := p.supervisor()
	return pid
}

// stop ends the supervisor, and removes the cgroups that it leaves if it is itself killed.
func (p private) stop(ctx context.Context) error {
	if pid := p.pid(); pid != 0 {
		gone := func(context.Context) error {
			if p.pid() != 0 {
				return errors.New("it is still running")
			}
			return nil
		}
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			if p.pid() == pid && syscall.Kill(pid, signal) == nil {
				_ = wait.For(ctx, "the private dockerd to stop", 50*time.Millisecond, 30*time.Second, gone)
			}
		}
		if err := gone(ctx); err != nil {
			return fmt.Errorf("stopping the private dockerd (process %d): %w", pid, err)
		}
	}
	return wait.For(ctx, "the engine's cgroups to empty", 100*time.Millisecond, 30*time.Second, func(context.Context) error {
		thawCgroups(cgroupRoot, p.cgroup())
		return removeCgroups(cgroupRoot, p.cgroup())
	})
}

// clientEnv reaches the socket through the supervisor's own root, so that it exists nowhere on the host.
func (p private) clientEnv(pid int) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "DOCKER_") })
	return append(env, fmt.Sprintf("DOCKER_HOST=unix:///proc/%d/root%s", pid, socketPath), "DOCKER_CONFIG="+filepath.Join(p.dir, "client"))
}

func (p private) cgroup() string  { return "relapse-" + cache.Key(p.dir) }
func (p private) pidPath() string { return filepath.Join(p.dir, "pid") }
func (p private) logPath() string { return filepath.Join(p.dir, "dockerd.log") }

// RemovePrivate stops a private engine that was kept or orphaned, and deletes its containers and images.
// It reports whether there was one. No run may be using it.
func RemovePrivate(ctx context.Context, store *cache.Cache) (bool, error) {
	p := privateOf(store)
	if _, err := os.Stat(p.pidPath()); errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err := p.stop(ctx); err != nil {
		return true, err
	}
	return true, os.RemoveAll(p.dir)
}
