package cache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relapse/relapse/internal/progress"
)

func TestAnEntryIsBuiltOncePerInput(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}
	var builds atomic.Int32
	var users sync.WaitGroup
	for _, inputs := range [][]string{{"a", "b"}, {"a", "b"}, {"a", "b"}, {"a b"}} {
		users.Go(func() {
			if _, err := c.Get(t.Context(), "thing", inputs, func(string) error { builds.Add(1); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	users.Wait()
	if builds.Load() != 2 {
		t.Errorf("got %d builds, want 2", builds.Load())
	}
}

func TestAFailedBuildLeavesNothing(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}
	broken := errors.New("broken")
	_, err := c.Get(t.Context(), "thing", nil, func(dir string) error {
		return errors.Join(broken, os.WriteFile(filepath.Join(dir, "half"), nil, 0o644))
	})
	if left, _ := os.ReadDir(filepath.Join(c.Dir, "entries")); !errors.Is(err, broken) || len(left) > 0 {
		t.Errorf("got %v, leaving %v", err, left)
	}
}

func TestASharedLockKeepsCleanOut(t *testing.T) {
	c := &Cache{Dir: t.TempDir()}
	unlock, err := c.Share(t.Context(), "runs")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	if _, err := c.TryLock("runs"); !errors.Is(err, ErrBusy) {
		t.Errorf("got %v", err)
	}
}
