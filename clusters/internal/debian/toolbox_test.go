package debian

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/progress"
)

func TestAPackageThatLacksItsProgramIsNamed(t *testing.T) {
	g := NewWithT(t)
	bin := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(bin, "apt-get"), []byte("#!/bin/sh\n"), 0o755)).To(Succeed())
	t.Setenv("PATH", bin)
	_, err := Provide(t.Context(), &cache.Cache{Dir: t.TempDir(), Progress: progress.New(io.Discard)}, Need{Program: "moved-away", Package: "split"})
	g.Expect(err).To(MatchError(ContainSubstring("package split has no moved-away")))
}
