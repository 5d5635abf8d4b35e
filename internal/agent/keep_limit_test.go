package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

var logEpoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// writeLog makes a sparse file that was last written some minutes after logEpoch.
func writeLog(g Gomega, path string, size int64, minute int) {
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(path, nil, 0o644)).To(Succeed())
	g.Expect(os.Truncate(path, size)).To(Succeed())
	g.Expect(os.Chtimes(path, time.Time{}, logEpoch.Add(time.Duration(minute)*time.Minute))).To(Succeed())
}

func TestAChattyContainerLosesItsOldestLogsAndThatIsNoted(t *testing.T) {
	g, from, to := NewWithT(t), t.TempDir(), t.TempDir()
	pass := func(name string, size int64, minute int) {
		writeLog(g, filepath.Join(from, name), size, minute)
		g.Expect(keep(from, to)).To(Succeed())
		g.Expect(os.Remove(filepath.Join(from, name))).To(Succeed())
	}
	pass("etcd/etcd/0.log", 1<<20, 0)
	for n := 1; n <= 5; n++ {
		if n == 3 {
			g.Expect(filepath.Join(to, "dropped.json")).NotTo(BeAnExistingFile())
		}
		pass(fmt.Sprintf("shop-%d/shop/0.log", n), 100<<20, n)
	}
	g.Expect(filepath.Glob(to + "/*")).To(ConsistOf(to+"/dropped.json", to+"/etcd", to+"/shop-4", to+"/shop-5"))
	g.Expect(os.ReadFile(filepath.Join(to, "dropped.json"))).To(MatchJSON(
		`[{"container": "shop", "files": 3, "bytes": 314572800, "until": "2026-01-01T00:03:01Z"}]`))
}

func TestALogThatNobodyRotatesIsEmptied(t *testing.T) {
	g, from, to := NewWithT(t), t.TempDir(), t.TempDir()
	writeLog(g, filepath.Join(from, "shop/shop/0.log"), 300<<20, 0)
	g.Expect(keep(from, to)).To(Succeed())
	for _, dir := range []string{from, to} {
		g.Expect(must(os.Stat(filepath.Join(dir, "shop/shop/0.log"))).Size()).To(BeZero())
	}
	g.Expect(os.ReadFile(filepath.Join(to, "dropped.json"))).To(ContainSubstring(`"container":"shop","files":1,"bytes":314572800`))
}

func TestTheNumberOfKeptLogsIsBounded(t *testing.T) {
	g, to := NewWithT(t), t.TempDir()
	for n := range 8200 {
		writeLog(g, filepath.Join(to, fmt.Sprintf("job/job/%d.log", n)), 0, n)
	}
	g.Expect(keep(t.TempDir(), to)).To(Succeed())
	g.Expect(len(must(filepath.Glob(to + "/job/job/*")))).To(Equal(8192))
	g.Expect(to + "/job/job/7.log").NotTo(BeAnExistingFile())
}
