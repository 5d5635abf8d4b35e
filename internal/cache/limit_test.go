package cache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/progress"
)

func TestTrimTakesWhatHasBeenUnusedForLongest(t *testing.T) {
	for _, test := range []struct {
		limit   int64
		refuses bool
		since   int64
		left    []string
	}{
		{9000, false, 9, []string{"new", "old", "reused", "volume"}},
		{7500, false, 9, []string{"new", "reused", "volume"}},
		{2000, false, 9, []string{"new", "reused"}},
		{2000, true, 9, []string{"reused", "volume"}},
		{0, false, 3, []string{"new", "reused"}},
	} {
		c := &Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}
		get := func(name string) error {
			_, err := c.Get(t.Context(), name, nil, func(dir string) error { return os.WriteFile(filepath.Join(dir, "file"), make([]byte, 1000), 0o644) })
			return err
		}
		err := errors.Join(get("reused"), get("old"), get("new"),
			c.Ensure(t.Context(), "volume", Object{Kind: "volume", Name: "v"}, func() bool { return true }, func() (int64, error) { return 5000, nil }))
		for second, name := range []string{"reused", "old", "volume", "new"} {
			err = errors.Join(err, os.Chtimes(c.Find(name)[0], time.Time{}, time.Unix(int64(second), 0)))
		}
		err = errors.Join(err, get("reused"))
		_, trimErr := c.Trim(test.limit, time.Unix(test.since, 0), func(object Object) error {
			if test.refuses || object.Name != "v" {
				return errors.New("in use")
			}
			return nil
		})
		left := slices.DeleteFunc([]string{"new", "old", "reused", "volume"}, func(name string) bool { return c.Find(name) == nil })
		if err := errors.Join(err, trimErr); err != nil || !slices.Equal(left, test.left) {
			t.Errorf("%+v: got %q, %v", test, left, err)
		}
	}
}

func TestWhatTheEngineHasLostIsMadeAgain(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}
	builds := 0
	for _, there := range []bool{true, true, false} {
		if err := c.Ensure(t.Context(), "volume", Object{}, func() bool { return there }, func() (int64, error) { builds++; return 0, nil }); err != nil {
			t.Fatal(err)
		}
	}
	// The first time it is there without an entry, as a killed run leaves it.
	if builds != 2 {
		t.Errorf("got %d builds, want 2", builds)
	}
}

func TestEmptyTakesOnlyEntries(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}
	_, err := c.Get(t.Context(), "thing", nil, func(string) error { return nil })
	if err := errors.Join(err, os.WriteFile(filepath.Join(c.entries(), "diary.txt"), nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	removed, err := c.Empty()
	if left, _ := os.ReadDir(c.entries()); removed != 1 || err != nil || len(left) != 1 || left[0].Name() != "diary.txt" {
		t.Errorf("got %d, %v, leaving %v", removed, err, left)
	}
}

func TestTheLimitNeedsItsUnit(t *testing.T) {
	for text, want := range map[string]int64{"": 30 << 30, "20Gi": 20 << 30, "500M": 500e6, "20": 0, "-1Gi": 0, "20 gigs": 0} {
		t.Setenv("RELAPSE_CACHE_LIMIT", text)
		if got, err := DefaultLimit(); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}
