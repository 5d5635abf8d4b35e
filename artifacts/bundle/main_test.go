package bundle

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain leaves only plain tools on the PATH, so that a step which misses its stand-in finds no real docker, kind or kubectl.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tools")
	if err != nil {
		log.Fatal(err)
	}
	for name := range strings.FieldsSeq("awk bash cat chmod cp cut date dirname env grep hostname jq mkdir mv perl printenv rm sed seq tee touch wc") {
		if path, missing := exec.LookPath(name); missing == nil {
			if err := os.Symlink(path, filepath.Join(dir, name)); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := os.Setenv("PATH", dir); err != nil {
		log.Fatal(err)
	}
	m.Run()
	_ = os.RemoveAll(dir)
}
