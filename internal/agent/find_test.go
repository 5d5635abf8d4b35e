package agent

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestFindTellsFilesOfOneSizeApart(t *testing.T) {
	dir, c := t.TempDir(), local(t)
	for _, name := range []string{"one", "two"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for content, want := range map[string]string{"one": dir + "/one", "two": dir + "/two", "six": ""} {
		if got := must(c.Find(t.Context(), dir+"/*", 3, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))))); got != want {
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
	}
}
