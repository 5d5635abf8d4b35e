package disk

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const delay = 100 * time.Millisecond

func TestASlowDiskDoesWhatEtcdNeeds(t *testing.T) {
	f := mounted(t)
	f.must(f.change(true, Rule{Path: "wal/", Delay: delay}))
	file := f.create("wal.tmp/0")
	fd := int(file.Fd())
	f.must(unix.Fallocate(fd, 0, 0, 4096))
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	f.must(unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &lock))
	mapped, err := unix.Mmap(fd, 0, 4096, unix.PROT_READ, unix.MAP_SHARED)
	f.must(err)
	f.must(os.Rename(f.path("wal.tmp"), f.path("wal")))
	if err := unix.FcntlFlock(f.open("wal/0", os.O_RDWR).Fd(), unix.F_OFD_SETLK, &lock); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("a second lock got %v", err)
	}
	for _, want := range []string{"once", "more"} {
		_, err = file.WriteAt([]byte(want), 0)
		f.must(err)
		f.must(unix.Fdatasync(fd))
		backing, err := os.ReadFile(f.dir + "/backing/wal/0")
		f.must(err)
		// A system call takes the page fault, so the runtime never waits on it.
		f.must(os.WriteFile(f.dir+"/seen", mapped[:4], 0o600))
		if string(mapped[:4]) != want || string(backing[:4]) != want {
			t.Errorf("mapped %q, stored %q, want %q", mapped[:4], backing[:4], want)
		}
	}
	f.must(unix.Munmap(mapped))
	if entries, err := os.ReadDir(f.path("wal")); err != nil || len(entries) != 1 {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func TestSignalsDoNotShortenADelay(t *testing.T) {
	f := mounted(t)
	file, dir := int(f.create("wal/0").Fd()), int(f.open("wal", os.O_RDONLY).Fd())
	f.must(f.change(true, Rule{Path: "wal/", Delay: delay}))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := unix.Gettid()
	go func() {
		for tick := time.Tick(delay / 10); t.Context().Err() == nil; <-tick {
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
		}
	}()
	for name, sync := range map[string]func() error{
		"fsync":     func() error { return unix.Fsync(file) },
		"fdatasync": func() error { return unix.Fdatasync(file) },
		"fsyncdir":  func() error { return unix.Fsync(dir) },
	} {
		start := time.Now()
		if err := sync(); err != nil || time.Since(start) < delay {
			t.Errorf("%s returned %v after %s", name, err, time.Since(start))
		}
	}
}

func TestFailureFollowsRenamesAndSparesReads(t *testing.T) {
	f := mounted(t)
	rule := Rule{Path: "wal", Fail: true}
	f.must(f.change(true, rule))
	file := f.create("wal.tmp/0")
	f.must(file.Sync())
	f.must(os.Rename(f.path("wal.tmp"), f.path("wal")))
	_, write := file.WriteString("lost")
	_, copied := unix.CopyFileRange(int(f.create("other").Fd()), new(int64), int(file.Fd()), nil, 4, 0)
	for name, err := range map[string]error{"write": write, "copy": copied, "fsync": file.Sync(), "fsyncdir": f.open("wal", os.O_RDONLY).Sync()} {
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("%s got %v, want EIO", name, err)
		}
	}
	if data, err := os.ReadFile(f.path("wal/0")); err != nil || string(data) != "data" {
		t.Errorf("read %q, %v", data, err)
	}
	f.open("wal/1", os.O_CREATE)
	f.must(os.Remove(f.path("wal/1")))
	f.must(f.change(false, rule))
	f.must(f.change(false, rule))
	f.must(file.Sync())
}

func TestAStallHoldsOnlyItsSyncsUntilItIsRemoved(t *testing.T) {
	f := mounted(t)
	rule := Rule{Path: "wal", Stall: true}
	f.must(f.change(true, rule))
	f.must(f.change(true, Rule{Path: "db", Delay: delay}))
	// More than the library has readers or the kernel background requests.
	done := make(chan error, 20)
	for i := range cap(done) {
		file := f.create("wal/" + strings.Repeat("x", i+1))
		go func() { done <- file.Sync() }()
	}
	f.must(f.create("db").Sync())
	reader := f.open("wal/x", os.O_RDONLY)
	_, err := io.ReadAll(reader)
	f.must(err)
	f.must(reader.Close())
	if len(done) > 0 {
		t.Error("a stalled sync returned")
	}
	f.must(f.change(false, rule))
	for range cap(done) {
		f.must(<-done)
	}
}

func TestAStalledProcessCanBeKilled(t *testing.T) {
	f := mounted(t)
	f.create("wal")
	f.must(f.change(true, Rule{Path: "wal", Stall: true}))
	f.must(f.change(true, Rule{Path: "db", Delay: delay}))
	cmd, thread := f.stalled("wal")
	// This uses up the request's one interrupt before the kill.
	f.must(unix.Tgkill(cmd.Process.Pid, thread, unix.SIGURG))
	f.must(f.create("db").Sync())
	f.must(cmd.Process.Kill())
	if err := cmd.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("got %v", err)
	}
}

func TestStoppingReleasesSyncsAndUnmounts(t *testing.T) {
	f := mounted(t)
	f.create("wal")
	f.must(f.change(true, Rule{Stall: true}))
	cmd, _ := f.stalled("wal")
	f.must(f.server.Process.Signal(syscall.SIGTERM))
	f.must(cmd.Wait())
	f.must(f.server.Wait())
}

func TestARefusalReachesTheClient(t *testing.T) {
	f := mounted(t)
	if err := f.change(true, Rule{Path: "../backing", Fail: true}); err == nil || !strings.Contains(err.Error(), "is not on the disk") {
		t.Errorf("got %v", err)
	}
}

func TestServeRefusesToMountOverItsBacking(t *testing.T) {
	dir := t.TempDir()
	if err := Serve(t.Context(), dir+"/a/b", dir+"/a", dir+"/control", t.Fail); err == nil || !strings.Contains(err.Error(), "overlap") {
		t.Errorf("got %v", err)
	}
}
