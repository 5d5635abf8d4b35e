package artifacts

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func saysOurs(old io.Reader) bool {
	text, _ := io.ReadAll(old)
	return string(text) == "ours"
}

func TestReplaceLeavesWhatIsNotOurs(t *testing.T) {
	file := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o644) }
	}
	for name, test := range map[string]struct {
		make func(path string) error
		want error
	}{
		"nothing":         {func(string) error { return nil }, nil},
		"ours":            {file("ours"), nil},
		"a user's":        {file("mine"), ErrForeign},
		"a link to ours":  {func(path string) error { return os.Symlink("page.tmp", path) }, ErrForeign},
		"a dangling link": {func(path string) error { return os.Symlink("nowhere", path) }, ErrForeign},
		"a FIFO":          {func(path string) error { return syscall.Mkfifo(path, 0o644) }, ErrForeign},
		"a directory":     {func(path string) error { return os.Mkdir(path, 0o755) }, ErrForeign},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "page")
		if err := errors.Join(test.make(path), file("ours")(path+".tmp")); err != nil {
			t.Fatal(err)
		}
		before, _ := os.Lstat(path)
		err := Replace(path, saysOurs, func(out io.Writer) error { _, err := io.WriteString(out, "new"); return err })
		after, _ := os.Lstat(path)
		beside, _ := os.ReadFile(path + ".tmp")
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, test.want) || os.SameFile(before, after) != (test.want != nil) || string(beside) != "ours" || len(entries) != 2 {
			t.Errorf("%s: got %v, with %q beside it and the files %v", name, err, beside, entries)
		}
	}
}

func TestAFailedReplaceLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "page")
	if err := os.WriteFile(path, []byte("ours"), 0o644); err != nil {
		t.Fatal(err)
	}
	err := Replace(path, saysOurs, func(out io.Writer) error { _, _ = io.WriteString(out, "half"); return syscall.ENOSPC })
	text, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); !errors.Is(err, syscall.ENOSPC) || string(text) != "ours" || len(entries) != 1 {
		t.Errorf("got %v, %q and the files %v", err, text, entries)
	}
}
