package engine

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyAContainersRootWithProcessesCannotNest(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	write := func(name, text string) {
		g.Expect(os.WriteFile(filepath.Join(root, name), []byte(text), 0o644)).To(Succeed())
	}
	write("cgroup.procs", "1\n")
	g.Expect(canNestCgroups(root)).To(Succeed(), "the host's root")
	write("cgroup.type", "domain\n")
	g.Expect(canNestCgroups(root)).To(MatchError(ContainSubstring("move them first")))
	write("cgroup.procs", "")
	g.Expect(canNestCgroups(root)).To(Succeed())
}
