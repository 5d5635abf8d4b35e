package framework

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/internal/checkout"
	"github.com/relapse/relapse/internal/release"
)

func TestABuildIsTheTargetOrElseTheStart(t *testing.T) {
	t.Setenv(fromVariable, "")
	for _, c := range []struct{ scenario, built, start string }{
		{"manifest-backup", "v1.34.1-dirty", "v1.33.4"},
		{"manifest-backup", "v1.38.0-alpha.1.23+0a1b", "v1.37.0"},
		{"manifest-backup", "v1.33.1", "v1.32.0"},
		{"etcd-nospace", "v1.37.0-rc.1", "v1.37.0-rc.1"},
	} {
		g := NewWithT(t)
		version, err := release.Parse(c.built)
		g.Expect(err).NotTo(HaveOccurred())
		build := checkout.Build{Version: version}
		for _, program := range release.Programs() {
			build.Binaries = append(build.Binaries, release.Binary{Name: program, Release: version})
		}
		selected, err := read([]string{c.scenario})
		g.Expect(err).NotTo(HaveOccurred())
		plans, err := withVersions(selected, ofBuild(build), io.Discard)
		g.Expect(err).NotTo(HaveOccurred())
		plan := plans[0].plan
		g.Expect(plan.Cluster.Kubernetes.String()).To(Equal(c.start))
		g.Expect(plan.OwnRelease()).To(BeTrue())
		if c.start != c.built {
			g.Expect(plan.Targets()).To(HaveExactElements(version))
		}
	}
}
