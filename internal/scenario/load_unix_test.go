//go:build unix

package scenario

import (
	"syscall"
	"testing"
)

func TestLoadRefusesAFIFO(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("scenario.yaml", 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"scenario.yaml", "."} {
		_, err := Load(path)
		refused(t, err, "scenario.yaml: not a regular file")
	}
}
