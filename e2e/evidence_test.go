package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/bundle"
	"github.com/relapse/relapse/artifacts/report"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/runner"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/stored"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/scenarios"
)

// describeEvidence tests what a run hands on against the cluster that it came from.
func describeEvidence(ctx context.Context, arms *runner.Runner) {
	// examine may not assert, as that would leave the cluster behind.
	run := func(name string, examine func(context.Context, clusters.Cluster)) ranArm {
		arms.Examine = func(ctx context.Context, _ string, cluster clusters.Cluster) { examine(ctx, cluster) }
		defer func() { arms.Examine = nil }()
		return read(arms.RunControl(ctx, controlPlan(name, fixture(name))))
	}

	Describe("evidence", Ordered, ContinueOnFailure, Label("evidence"), func() {
		var arm ranArm
		var secrets, journal []byte
		var trouble []error
		var aside artifacts.Dir
		missed := map[clusters.Power][]string{}
		BeforeAll(func(SpecContext) {
			aside = artifacts.Dir(GinkgoT().TempDir())
			arm = run("evidence", func(ctx context.Context, cluster clusters.Cluster) {
				node := cluster.Nodes()[0]
				var listErr, journalErr error
				secrets, listErr = clusters.Output(ctx, node, "bash", "-euo", "pipefail", "-c", listSecrets)
				journal, journalErr = clusters.Output(ctx, node, "journalctl", "--unit=leak")
				trouble = []error{listErr, journalErr}
				for _, power := range []clusters.Power{clusters.Paused, clusters.Stopped} {
					trouble = append(trouble, node.SetPower(ctx, power))
					missed[power] = runner.CollectCluster(ctx, artifacts.Evidence{Dir: aside.Sub(string(power))}, cluster, nil)
				}
			})
			Expect(trouble).To(HaveEach(Succeed()))
			Expect(arm.Verdict).To(Equal(verdict.Held), "%s", arm.Arm)
		})

		It("has none of the cluster's keys and tokens in the run directory or the archive, plain or base64", func() {
			needles := strings.Fields(string(secrets))
			leaked := slices.DeleteFunc(slices.Clone(needles), func(needle string) bool { return find(journal, []string{needle}) == "" })
			AddReportEntry("secrets", fmt.Sprintf("%d tokens and lines of keys, of which the node's own journal has %d", len(needles), len(leaked)))
			Expect(len(leaked)).To(BeNumerically(">", 30))

			saved, err := runs.Open(filepath.Dir(arm.dir), nil)
			Expect(err).NotTo(HaveOccurred())
			Expect(report.Write(ctx, saved)).Error().NotTo(HaveOccurred())
			paths, err := bundle.Write(ctx, []*runs.Run{saved}, "")
			Expect(err).NotTo(HaveOccurred())
			files := unpack(paths[1])
			Expect(files).To(HaveKey("evidence/control/nodes/cp-0/manifests/.admin.conf"))
			Expect(fs.WalkDir(saved.Files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					files[name], err = fs.ReadFile(saved.Files, name)
				}
				return err
			})).To(Succeed())
			for name, content := range files {
				Expect(find(content, needles)).To(BeEmpty(), name)
			}
		})

		It("collects everything from a healthy node", func() {
			Expect(arm.Uncollected).To(BeEmpty())
			Expect(arm.file("etcd/cp-0.json")).To(ContainSubstring("raftIndex"))
			Expect(arm.file("nodes/cp-0/manifests-before/etcd.yaml")).To(Equal(arm.file("nodes/cp-0/manifests/etcd.yaml")))
			Expect(filepath.Join(arm.dir, "nodes/cp-0/manifests-before/.sa.key")).NotTo(BeAnExistingFile())
		})

		It("collects the logs and manifests of a node that is paused or stopped, and lists the rest", func() {
			for power, missed := range missed {
				dead := ranArm{dir: filepath.Join(string(aside), string(power), "nodes/cp-0")}
				Expect(dead.file("kubelet.log")).To(ContainSubstring("Started kubelet"), "%s: %s", power, missed)
				Expect(dead.file("journal.log")).To(ContainSubstring("all is out"))
				Expect(dead.file("manifests/etcd.yaml")).To(ContainSubstring("kind: Pod"))
				Expect(filepath.Glob(filepath.Join(dead.dir, "pods/*/etcd/0.log"))).To(HaveLen(1))
				Expect(missed).To(ContainElement(HavePrefix("resources/pods.yaml: ")))
			}
		})
	})

	Describe("shell-steps", Label("shell-steps"), func() {
		// paste gives bash a plan's steps on a new node, and wants each line of output that its signature has.
		paste := func(plan scenario.Plan, text string, bash ...string) {
			GinkgoHelper()
			var out bytes.Buffer
			var failure error
			run("shell-steps", func(ctx context.Context, cluster clusters.Cluster) {
				failure = cluster.Nodes()[0].Exec(ctx, clusters.Command{Args: append([]string{"timeout", "15m"}, bash...), Stdin: strings.NewReader(text), Stdout: &out, Stderr: &out})
			})
			fmt.Print(&out)
			Expect(failure).To(HaveOccurred())
			var outputs []*regexp.Regexp
			for _, check := range plan.Signature {
				if step, is := check.(verdict.StepCheck); is && step.Output != nil {
					outputs = append(outputs, step.Output)
				}
			}
			Expect(outputs).NotTo(BeEmpty())
			for _, output := range outputs {
				Expect(out.String()).To(MatchRegexp("%s", output))
			}
		}

		It("reproduces manifest-backup with the text of its bug report, in an interactive shell", func(SpecContext) {
			dir := GinkgoT().TempDir()
			Expect(stored.Format1(dir)).To(Succeed())
			saved, err := runs.Open(dir, nil)
			Expect(err).NotTo(HaveOccurred())
			paths, err := bundle.Write(ctx, []*runs.Run{saved}, "")
			Expect(err).NotTo(HaveOccurred())
			text, err := os.ReadFile(paths[0])
			Expect(err).NotTo(HaveOccurred())
			_, onNode, _ := strings.Cut(string(text), "**Enter the node**")
			toFailure, _, _ := strings.Cut(onNode, "### What happened?")
			var blocks string
			for _, block := range regexp.MustCompile("(?s)```bash\n(.*?)```").FindAllStringSubmatch(toFailure, -1) {
				blocks += block[1]
			}
			paste(saved.Plan, blocks, "bash", "--norc", "--noediting", "-i")
		})

		for _, name := range []string{"etcd-backup-no-space", "etcd-rollback-restores-nothing", "upgrade-drops-encryption"} {
			It("reproduces "+name+" with its steps.sh", func(SpecContext) {
				source, err := fs.ReadFile(scenarios.Files, name+"/scenario.yaml")
				Expect(err).NotTo(HaveOccurred())
				plan := parse(string(source))
				script, whole := bundle.Script(plan)
				Expect(whole).To(BeTrue())
				paste(plan, script, "bash", "-c", "cat >~/steps.sh && bash ~/steps.sh")
			})
		}
	})
}

// listSecrets prints each token, and each full line of each key, that the node or the API has.
const listSecrets = `export KUBECONFIG=/etc/kubernetes/admin.conf
{
  find /etc/kubernetes/pki /var/lib/kubelet/pki -name '*.key' -o -name '*.pem' | xargs cat
  for conf in /etc/kubernetes/*.conf; do sed -n 's/.*client-key-data: //p' "$conf" | base64 -d; done
} | sed -n '/BEGIN.*PRIVATE KEY/,/END/p' | grep -E '^[A-Za-z0-9+/]{64}$' | sort -u
for file in /root/value /root/token $(find /var/lib/kubelet/pods -name token -type f); do cat "$file"; echo; done
grep -E '^[0-9a-f]{64}$' /root/upload
kubectl get secrets -A -o jsonpath='{range .items[*]}{.data.token-secret}{"\n"}{end}' | while read -r line; do base64 -d <<<"$line"; echo; done`

// find returns a secret that content has, as it is or in base64 at any alignment.
func find(content []byte, secrets []string) string {
	for _, secret := range secrets {
		forms := []string{secret}
		for skip := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[skip:][:(len(secret)-skip)/3*3])))
		}
		if slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(content, []byte(form)) }) {
			return secret
		}
	}
	return ""
}

func unpack(path string) map[string][]byte {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	content, err := gzip.NewReader(bytes.NewReader(data))
	Expect(err).NotTo(HaveOccurred())
	files := map[string][]byte{}
	Expect(archive.Walk(content, func(header *tar.Header, content io.Reader) (err error) {
		files[header.Name], err = io.ReadAll(content)
		return err
	})).To(Succeed())
	return files
}
