package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// These run the suite itself on a host with no programs, so that no cluster can start.
func TestASuiteThatProvesNothingFails(t *testing.T) {
	for _, test := range []struct {
		scenario, filter string
		code             int
		want             string
	}{
		{"nope", "", 2, "manifest-backup"},
		{"", "", 2, "manifest-backup"},
		{"manifest-backup", "no-such-label", 1, "no specs ran"},
		{"manifest-backup", "", 3, "environment"},
	} {
		suite := exec.CommandContext(t.Context(), os.Args[0], "-test.run=TestE2E", "-e2e.scenario="+test.scenario)
		suite.Env = []string{"PATH=" + t.TempDir(), "ARTIFACTS=" + t.TempDir(), "RELAPSE_CACHE=" + t.TempDir(), "GINKGO_LABEL_FILTER=" + test.filter}
		out, _ := suite.CombinedOutput()
		if code := suite.ProcessState.ExitCode(); code != test.code || !strings.Contains(string(out), test.want) {
			t.Errorf("%+v: got %d:\n%s", test, code, out)
		}
	}
}
