package images

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/host"
)

func TestCompilersFitTheMemory(t *testing.T) {
	g := NewWithT(t)
	g.Expect(compilers(64, 3500)).To(Equal(3))
	g.Expect(compilers(2, 24000)).To(Equal(2))
	g.Expect(compilers(8, 300)).To(Equal(1))
}

func TestGoIsToldHowManyCompilersFit(t *testing.T) {
	g, bin := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\nif [ $1 = env ]; then echo {}; else printf %s $GOMAXPROCS; fi\n"), 0o755)).To(Succeed())
	t.Setenv("PATH", bin)
	t.Setenv("GOMAXPROCS", "100000")
	told, err := strconv.Atoi(string(must(goTool(t.Context(), t.TempDir(), "build"))))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(told).To(BeNumerically("<=", min(runtime.GOMAXPROCS(0), int(host.Describe().MemoryMiB/1024)+1)))
}
