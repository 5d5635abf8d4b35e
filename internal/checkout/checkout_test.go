package checkout

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/release"
)

// The test's executable stands for every program, as those have to be ELF files.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "kubeadm" {
		fmt.Println(os.Getenv("FAKE_VERSION"))
		return
	}
	m.Run()
}

// fakeCheckout has a Makefile that runs recipe.
func fakeCheckout(t *testing.T, recipe string) string {
	g, dir := NewWithT(t), t.TempDir()
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	t.Setenv("FAKE_PROGRAM", self)
	g.Expect(os.MkdirAll(filepath.Join(dir, "cmd", "kubeadm"), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "Makefile"), []byte("OUT=_output/local/bin/$(KUBE_BUILD_PLATFORMS)\nall:\n\t"+recipe+"\n"), 0o644)).To(Succeed())
	return dir
}

const linkAll = `mkdir -p $(OUT) && for p in $(notdir $(WHAT)); do ln -sf "$$FAKE_PROGRAM" $(OUT)/$$p; done`

func TestACheckoutIsBuiltAndItsOutputIsTakenAsItIs(t *testing.T) {
	if strings.Contains(fmt.Sprint(release.OpenBinary("etcd="+os.Args[0])), "linked dynamically") {
		t.Skip("the fake programs need CGO_ENABLED=0")
	}
	g, dir := NewWithT(t), fakeCheckout(t, linkAll)
	const version = "v1.38.0-alpha.1.23+0a1b2c3d-dirty"
	t.Setenv("FAKE_VERSION", version)
	for _, given := range []string{"", "_output", outputs[0]} {
		build, err := Open(t.Context(), filepath.Join(dir, given), io.Discard)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(build.Version.String()).To(Equal(version))
		g.Expect(release.Whole(build.Binaries, build.Version)).To(HaveLen(len(release.Programs())))
	}

	t.Setenv("FAKE_VERSION", "v0.0.0-master+$Format:%H$")
	g.Expect(Open(t.Context(), dir, io.Discard)).Error().To(MatchError(ContainSubstring("set KUBE_GIT_VERSION")))

	g.Expect(os.WriteFile(filepath.Join(dir, "Makefile"), []byte("all:\n\tfalse\n"), 0o644)).To(Succeed())
	g.Expect(Open(t.Context(), dir, io.Discard)).Error().To(MatchError(ErrBuild), "the old output must not pass for this source")

	g.Expect(os.Remove(filepath.Join(dir, outputs[0], "kube-proxy"))).To(Succeed())
	g.Expect(Open(t.Context(), filepath.Join(dir, "_output"), io.Discard)).Error().To(MatchError(ContainSubstring("--binary takes single ones")))
}

func TestClusterAPIIsBuiltFromItsCheckout(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	put := func(name, text string) {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	g.Expect(OpenClusterAPI(t.Context(), dir, io.Discard)).Error().To(MatchError(ContainSubstring("it is no checkout")))

	put("metadata.yaml", "releaseSeries:\r\n- {major: 1, minor: 9}\r\n- {major: 1, minor: 14, contract: v1beta2}\r\n- {major: 0, minor: 4}\r\n")
	put("go.mod", "module capi\n")
	put("test/go.mod", "module capi/test\n")
	for _, program := range []string{"core", "bootstrap/kubeadm", "controlplane/kubeadm", "test/infrastructure/docker", "cmd/clusterctl"} {
		put(program+"/main.go", "package main\nfunc main() {}\n")
	}
	build, err := OpenClusterAPI(t.Context(), dir, io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(build.Version.String()).To(Equal("v1.14.0"))
	g.Expect(build.Binaries).To(And(HaveLen(len(release.Managers())), HaveEach(HaveField("From", dir))))

	put("core/main.go", "package main\nfunc main() {\n")
	g.Expect(OpenClusterAPI(t.Context(), dir, io.Discard)).Error().To(MatchError(ErrBuild), "the old output must not pass for this source")
}
