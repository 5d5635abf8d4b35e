package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/clusters/internal/debian"
)

// stubbornDockerd never stops of its own accord. On cgroup v1 it has a container that is paused.
const stubbornDockerd = `#!/bin/sh -e
trap '' TERM
for arg; do case $arg in --cgroup-parent=*) cgroup=/sys/fs/cgroup/freezer/${arg#*=} ;; --data-root=*) data=${arg#*=} ;; esac; done
tail -f /dev/null &
if [ -w /sys/fs/cgroup/freezer ]; then
	mkdir -p $cgroup/node
	echo $! >$cgroup/node/cgroup.procs
	echo FROZEN >$cgroup/node/freezer.state
fi
mkdir "$data"
wait
`

func TestTheEngineOfADeadRunWaitsForNothingAndLeavesNothing(t *testing.T) {
	g := NewWithT(t)
	bin, p := t.TempDir(), private{t.TempDir()}
	g.Expect(os.WriteFile(filepath.Join(bin, "dockerd"), []byte(stubbornDockerd), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(bin, "containerd"), []byte("#!/bin/sh\n"), 0o755)).To(Succeed())
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	lifeline, err := p.start(t.Context(), debian.Toolbox{}, false)
	if errors.Is(err, syscall.EPERM) {
		t.Skip("a private engine needs root")
	}
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.pid()).NotTo(BeZero(), "an engine that has just been started must not pass for one that has exited")
	cgroup := filepath.Join(cgroupRoot, "freezer", p.cgroup())
	t.Cleanup(func() {
		_ = os.WriteFile(filepath.Join(cgroup, "node", "freezer.state"), []byte("THAWED"), 0o644)
		g.Expect(p.stop(context.WithoutCancel(t.Context()))).To(Succeed())
	})
	g.Eventually(filepath.Join(p.dir, "data"), time.Minute).Should(BeADirectory())

	g.Expect(lifeline.Close()).To(Succeed())
	g.Eventually(p.pid, time.Minute).Should(BeZero())
	g.Expect(cgroup).NotTo(BeADirectory())
}
