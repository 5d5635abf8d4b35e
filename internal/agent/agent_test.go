package agent

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

// local is a client of an agent in this process.
func local(t *testing.T) *Client {
	c := &Client{Start: func() (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		go func() { _ = Serve(far) }()
		return near, nil
	}}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDialCarriesBytesBothWaysAndClosesLikeASocket(t *testing.T) {
	listener := must(net.Listen("unix", filepath.Join(t.TempDir(), "s")))
	defer func() { _ = listener.Close() }()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		conn := must(listener.Accept())
		// A server that speaks first shows that the reply's reader takes no byte too many.
		_, _ = io.WriteString(conn, "hello ")
		_, _ = io.Copy(conn, conn)
	}()
	conn := must(local(t).Dial(t.Context(), "unix", listener.Addr().String()))
	must(io.WriteString(conn, "world"))
	if got := string(must(io.ReadAll(io.LimitReader(conn, 11)))); got != "hello world" {
		t.Errorf("got %q", got)
	}
	_ = conn.Close()
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("a read went on after Close")
	}
	<-closed
}

func TestARefusalIsToldFromADeadAgent(t *testing.T) {
	_, err := local(t).Dial(t.Context(), "unix", filepath.Join(t.TempDir(), "none"))
	if err == nil || errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v, want the machine's own error", err)
	}
	dead := &Client{Start: func() (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		return near, far.Close()
	}}
	if _, err := dead.Files(t.Context(), "/"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v, want ErrUnreachable", err)
	}
}

func TestAFrozenMachineDoesNotOutlastTheContext(t *testing.T) {
	near, far := net.Pipe()
	frozen := &Client{Start: func() (io.ReadWriteCloser, error) { return near, nil }}
	defer func() { _ = errors.Join(far.Close(), frozen.Close()) }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := frozen.Files(ctx, "/"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestAnAgentThatDiedIsStartedAgain(t *testing.T) {
	c := local(t)
	burn := func(ctx context.Context) error {
		_, err := c.Burn(ctx, time.Microsecond)
		return err
	}
	if err := errors.Join(burn(t.Context()), c.Close(), wait.For(t.Context(), "the agent", 50*time.Millisecond, time.Minute, burn)); err != nil {
		t.Error(err)
	}
}

func TestFilesFollowsLinksAndSkipsTheRest(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.WriteFile(dir+"/a", []byte("text"), 0o600), os.Symlink("a", dir+"/link"), os.Symlink("none", dir+"/dangling"),
		os.Mkdir(dir+"/sub", 0o700), syscall.Mkfifo(dir+"/fifo", 0o600))
	files := must(local(t).Files(t.Context(), dir))
	if err != nil || len(files) != 2 || string(files["link"]) != "text" {
		t.Errorf("got %q, %v", files, err)
	}
}

func TestAProgramEndsWithItsCall(t *testing.T) {
	var pid int
	err := local(t).Run(t.Context(), []string{"sh", "-c", "echo $$; exec sleep 1000"}, func(line string) bool {
		pid = must(strconv.Atoi(line))
		return false
	})
	gone := wait.For(t.Context(), "the program to end", 10*time.Millisecond, time.Minute, func(context.Context) error {
		if syscall.Kill(pid, 0) == nil {
			return errors.New("it runs")
		}
		return nil
	})
	if err := errors.Join(err, gone); err != nil {
		t.Error(err)
	}
}

func TestAProgramThatExitsIsAnError(t *testing.T) {
	err := local(t).Run(t.Context(), []string{"sh", "-c", "echo complaint >&2"}, func(string) bool { return true })
	if err == nil || !strings.Contains(err.Error(), "complaint") {
		t.Errorf("got %v", err)
	}
}

func TestTailGivesEachWholeLineOnceAcrossARotation(t *testing.T) {
	log := filepath.Join(t.TempDir(), "0.log")
	file := must(os.Create(log))
	must(file.WriteString("one\ntw"))
	var got []string
	err := local(t).Tail(t.Context(), log+"*", func(line string) bool {
		switch got = append(got, line); line {
		case "one":
			must(file.WriteString("o\n"))
		case "two":
			must(0, errors.Join(file.Close(), os.Rename(log, log+".old"), os.WriteFile(log, []byte("three\n"), 0o600)))
		}
		return len(got) < 3
	})
	if want := []string{"one", "two", "three"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestSyncLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	must(local(t).Sync(t.Context(), dir))
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
