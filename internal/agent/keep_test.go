package agent

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLogsOutliveTheirRemovalAndTheReuseOfTheirName(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	const name = "pod/etcd/0.log"
	for _, text := range []string{"first", "second"} {
		path := filepath.Join(from, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644), keep(from, to), keep(from, to),
			os.WriteFile(path, []byte(text), 0o644), os.RemoveAll(filepath.Join(from, "pod")))
		if err != nil {
			t.Fatal(err)
		}
	}
	got := must(readFiles(filepath.Join(to, "pod/etcd")))
	if len(got) != 2 || string(got["0.log"]) != "first" || string(got["0.log.2"]) != "second" {
		t.Errorf("kept %q", got)
	}
}
