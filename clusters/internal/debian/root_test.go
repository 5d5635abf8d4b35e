package debian

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/progress"
)

func fakeProgram(t *testing.T, name, script string) {
	bin := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func needNamespaces(t *testing.T) {
	if os.Geteuid() != 0 || exec.Command("unshare", "--mount", "--pid", "true").Run() != nil {
		t.Skip("this needs root, with the right to make namespaces")
	}
}

func TestPackagesAreInstalledApartFromTheHost(t *testing.T) {
	needNamespaces(t)
	g := NewWithT(t)
	fakeProgram(t, "mmdebstrap", `for last; do :; done; readlink /proc/self/ns/* >"$last"`)
	path, err := Root{Name: "root"}.Build(t.Context(), &cache.Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)})
	g.Expect(err).NotTo(HaveOccurred())
	inside, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	for _, kind := range []string{"mnt", "pid", "ipc", "uts"} {
		hosts, err := os.Readlink("/proc/self/ns/" + kind)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.Fields(string(inside))).To(And(ContainElement(HavePrefix(kind+":")), Not(ContainElement(hosts))))
	}
}

// The test runs itself as the process to kill. The fake's child holds a FIFO open for as long as it lives.
func TestNoChildOfSetUpOutlivesKill9(t *testing.T) {
	if program := os.Getenv("FAKED"); program != "" {
		store := &cache.Cache{Dir: os.Getenv("WORK"), Progress: progress.New(io.Discard)}
		var err error
		if program == "mmdebstrap" {
			_, err = Root{Name: "root"}.Build(t.Context(), store)
		} else {
			_, err = Provide(t.Context(), store, Need{Program: "absent", Package: "absent"})
		}
		t.Fatalf("it ended before it was killed: %v", err)
	}
	for _, program := range []string{"mmdebstrap", "apt-get"} {
		t.Run(program, func(t *testing.T) {
			if program == "mmdebstrap" && os.Geteuid() == 0 {
				needNamespaces(t)
			}
			g, work := NewWithT(t), t.TempDir()
			g.Expect(syscall.Mkfifo(filepath.Join(work, "alive"), 0o600)).To(Succeed())
			// The child also ends once nobody reads, so that a failure leaves nothing behind.
			fakeProgram(t, program, `(echo started; exec tail -f /dev/null) >"$WORK/alive" & wait`)
			run := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestNoChildOfSetUpOutlivesKill9$")
			run.Env = append(os.Environ(), "FAKED="+program, "WORK="+work)
			g.Expect(run.Start()).To(Succeed())
			alive, err := os.Open(filepath.Join(work, "alive"))
			g.Expect(err).NotTo(HaveOccurred())
			defer func() { _ = alive.Close() }()
			g.Expect(alive.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
			g.Expect(bufio.NewReader(alive).ReadString('\n')).To(Equal("started\n"))

			g.Expect(run.Process.Kill()).To(Succeed())
			g.Expect(run.Wait()).To(MatchError("signal: killed"))
			g.Expect(io.ReadAll(alive)).To(BeEmpty())
		})
	}
}
