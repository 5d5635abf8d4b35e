package host

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func TestRoom(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	if _, err := (Room{Dir: dir}).Check(); err != nil {
		t.Error(err)
	}
	_, err := Room{Dir: dir, MiB: math.MaxUint64, Variable: "ARTIFACTS"}.Check()
	if err == nil || !strings.Contains(err.Error(), "free some space, or set ARTIFACTS") {
		t.Errorf("got %v", err)
	}
}
