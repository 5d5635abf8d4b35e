package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/wait"
)

// readFiles follows links, as the kubelet does.
func readFiles(dir string) (map[string][]byte, error) {
	entries, err := os.ReadDir(dir)
	files := map[string][]byte{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		files[entry.Name()] = data
	}
	return files, err
}

// burn goes by the thread's CPU clock, so how long it takes shows competition and quotas but not the processor's speed.
func burn(amount string) error {
	cpu, err := time.ParseDuration(amount)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var first, now unix.Timespec
	err = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &first)
	for err == nil && now.Nano()-first.Nano() < int64(cpu) {
		err = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	}
	return err
}

func timeSync(path string) (time.Duration, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	var file *os.File
	if info.IsDir() {
		// etcd passes over files that end so.
		if file, err = os.CreateTemp(path, "relapse-*.tmp"); err == nil {
			defer func() { _ = os.Remove(file.Name()) }()
			_, err = file.Write(make([]byte, 64<<10))
		}
	} else {
		file, err = os.Open(path)
	}
	defer func() { _ = file.Close() }()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = file.Sync()
	return time.Since(start), err
}

const tailInterval = 200 * time.Millisecond

// tail copies whole lines. It knows a file by its inode, so that one which is rotated is not read twice.
func tail(ctx context.Context, pattern string, out io.Writer) {
	offsets := map[uint64]int64{}
	wait.Every(ctx, tailInterval, func() {
		paths, _ := filepath.Glob(pattern) // A pattern that is malformed matches nothing.
		for _, path := range paths {
			_, _ = out.Write(newLines(path, offsets)) // ctx ends when the client has gone.
		}
	})
}

// newLines gives nothing for a file that has just been removed.
func newLines(path string, offsets map[uint64]int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return nil
	}
	if stat.Size < offsets[stat.Ino] {
		offsets[stat.Ino] = 0
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, offsets[stat.Ino], math.MaxInt32))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	offsets[stat.Ino] += int64(len(data))
	return data
}

// Find returns a file that matches a pattern and has this size and digest, or "" if there is none.
func (c *Client) Find(ctx context.Context, pattern string, size int64, digest string) (string, error) {
	answer, err := c.ask(ctx, opFind, pattern, strconv.FormatInt(size, 10), digest)
	return answer.Path, err
}

func find(args []string) (string, error) {
	if len(args) != 3 {
		return "", errors.New("find takes a pattern, a size and a digest")
	}
	paths, err := filepath.Glob(args[0])
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && strconv.FormatInt(info.Size(), 10) == args[1] && digestOf(path, info) == args[2] {
			return path, nil
		}
	}
	return "", err
}

// digests are remembered because a small patch may leave a program's size as it was, and the stock one runs on.
var digests sync.Map

func digestOf(path string, info os.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	key := fmt.Sprint(stat.Dev, stat.Ino, info.ModTime())
	if known, ok := digests.Load(key); ok {
		return known.(string)
	}
	digest, err := release.Digest(path)
	if err == nil {
		digests.Store(key, digest)
	}
	return digest
}
