package providers

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/relapse/relapse/internal/agent"
)

const asImporter = "RELAPSE_TEST_AS_IMPORTER"

// The test's executable stands for a user's: it links every package that has a role.
func TestMain(m *testing.M) {
	if os.Getenv(asImporter) != "" {
		fmt.Print("its own main")
		return
	}
	m.Run()
}

func TestAnImporterRunsItsOwnMainWhateverItIsCalledAndInherits(t *testing.T) {
	other, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	for _, args := range [][]string{
		{"relapse-agent"}, {"/usr/bin/relapse-agent", "none"}, {agent.Path, "none"},
		{"relapse-kind"}, {"docker", "version"}, {"relapse-engine", t.TempDir(), "false"},
	} {
		cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
		cmd.Args, cmd.Env, cmd.ExtraFiles = args, []string{asImporter + "=1", "RELAPSE_DOCKER_SHIM={}"}, []*os.File{other}
		if out, err := cmd.Output(); err != nil || string(out) != "its own main" {
			t.Errorf("%q: got %q, %v", args, out, err)
		}
	}
}
