package e2e

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/runner"
	"github.com/relapse/relapse/internal/verdict"
)

// describeTrust tests, on real clusters, the ways in which a run could leak or give a wrong verdict.
func describeTrust(ctx context.Context, arms *runner.Runner) {
	run := func(name string) ranArm { return read(arms.RunControl(ctx, controlPlan(name, fixture(name)))) }
	ends := func(name, what string, want verdict.Verdict, reason string) {
		It(what, Label(name), func(SpecContext) {
			arm := run(name)
			Expect(arm.Verdict).To(Equal(want), "%s", arm.Arm)
			Expect(arm.Reason).To(ContainSubstring(reason))
		})
	}

	Describe("trust", Label("trust"), func() {
		It("masks a value from the environment and one that a node has made, and still matches them", Label("secrets"), func(SpecContext) {
			const given = "it's $(given)"
			GinkgoT().Setenv("RELAPSE_E2E_SECRET", given)
			var made []byte
			arms.Examine = func(ctx context.Context, _ string, cluster clusters.Cluster) {
				made, _ = clusters.Output(ctx, cluster.Nodes()[0], "cat", "/root/value")
			}
			defer func() { arms.Examine = nil }()
			arm := run("secrets")
			Expect(made).To(HaveLen(25))

			saved, err := runs.Open(filepath.Dir(arm.dir), nil)
			Expect(err).NotTo(HaveOccurred())
			for _, judged := range []verdict.Arm{arm.Arm.Arm, saved.Result.Arms[0].Arm} {
				Expect(judged.Verdict).To(Equal(verdict.Held), judged.Reason)
				Expect(judged.Checks[1:4]).To(HaveExactElements(HaveField("Status", verdict.Matched), HaveField("Status", verdict.Matched), HaveField("Status", verdict.Absent)))
				Expect(judged.Checks).To(ContainElement(HaveField("Detail", "ready: Secret/given, Deployment/shop")))
			}
			Expect(arm.file(arm.step("early").Log)).To(Equal("[redacted]\ngiven [redacted]\n"))
			Expect(fs.WalkDir(saved.Files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					content, _ := fs.ReadFile(saved.Files, name)
					Expect(find(content, []string{"$(given)", strings.TrimSpace(string(made))})).To(BeEmpty(), name)
				}
				return err
			})).To(Succeed())
		})
		It("stops a step that prints without end", Label("endless"), func(SpecContext) {
			arm := run("endless")
			Expect(arm.Verdict).To(Equal(verdict.Environment))
			Expect(arm.Reason).To(ContainSubstring(logs.ErrTooMuch.Error()))
			Expect(os.Stat(filepath.Join(arm.dir, arm.step("endless").Log))).To(HaveField("Size()", BeNumerically("<=", logs.MaxOutput)))
		})
		ends("unready", "is violated by what it applies and does not start", verdict.Violated, "Pod/shop is not ready")
		ends("always-pull", "does not blame Kubernetes for a pull on a sealed network", verdict.Environment, "AlwaysPullImages")
		ends("spare-down", "upgrades past a spare that is down, which then joins at the new release", verdict.Held, "")
	})
}
