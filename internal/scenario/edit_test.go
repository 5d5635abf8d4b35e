package scenario

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/scenarios"
)

// story is what a plan says, less its name.
func story(p Plan) string {
	_, rest, _ := strings.Cut(p.Describe(), ": ")
	return rest
}

func TestACaseThatIsWrittenOutSaysTheSame(t *testing.T) {
	plans := append(mustParse(t, sample(t, "cases")).Plans, mustParse(t, sample(t, "full")).Plans...)
	plans = append(plans, must(plans[0].WithVersions("v1.32.3", "v1.33.4")))
	for _, s := range must(Catalogue(scenarios.Files)) {
		plans = append(plans, s.Plans...)
	}
	for _, plan := range plans {
		alone := must(plan.Without(nil))
		equal(t, story(alone), story(plan))
		equal(t, fmt.Sprintf("%#v", alone.Cluster), fmt.Sprintf("%#v", plan.Cluster))
		for i, step := range plan.Steps() {
			equal(t, alone.Steps()[i], step)
		}
	}
}

func TestWritingOutChangesNoValue(t *testing.T) {
	plan := mustParse(t, "# The head.\n\n"+sample(t, "full", "uncordon: {node: cp-0}", `{kubeadmUpgrade: }
  - writeFile: {node: cp-0, path: /a, content: }
  - command:
      node: cp-0
      run: >
        kubectl get pods \
          --all-namespaces
        true`)).Plans[0]
	twice := must(must(plan.Without(nil)).Without(nil))
	equal(t, twice.Remedy, plan.Remedy)
	equal(t, strings.HasPrefix(string(twice.Source), "# The head.\n"), true)
}

func TestWithoutDropsWhatItIsToldAndNoMore(t *testing.T) {
	plan := mustParse(t, sample(t, "full", "uncordon: {node: cp-0}", "heal: {step: stop} # Back on.")).Plans[0]
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		var parts []Part
		var want []string
		for i, part := range plan.StepParts() {
			if rapid.Bool().Draw(t, part.Name) {
				parts = append(parts, part)
			} else {
				want = append(want, plan.Steps()[i].Does())
			}
		}
		smaller, err := plan.Without(parts)
		has := func(text string) bool { return strings.Contains(strings.Join(want, "\n"), text) }
		stop, kill := plan.Fault[0].Does(), plan.Fault[1].Does()
		if valid := has("upgrade") && (has(stop) || has(kill)); valid != (err == nil) {
			t.Fatalf("with %q left: %v", want, err)
		} else if !valid {
			return
		}
		if has(stop) {
			want = append(want, plan.Remedy[0].Does())
		}
		if got := Each(smaller.Steps(), Step.Does); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if has(stop) != strings.Contains(string(smaller.Source), "# Back on.") {
			t.Fatalf("a comment did not stay with its step:\n%s", smaller.Source)
		}
	})
}

func TestNodesGoWithTheirDisksUnlessAStepNamesThem(t *testing.T) {
	plan := mustParse(t, sample(t, "full")).Plans[0]
	if _, err := plan.Without(plan.NodeParts()); err == nil || !strings.HasPrefix(err.Error(), `unknown node "cp-2"`) {
		t.Errorf("got %v", err)
	}
	small := must(plan.Without(append(plan.NodeParts(), plan.StepParts()[1])))
	equal(t, small.Cluster.NodeNames(), []string{"cp-0"})
	equal(t, small.Cluster.Disks, plan.Cluster.Disks[:1])
}

func TestSettings(t *testing.T) {
	plan := mustParse(t, sample(t, "cases")).Plans[0]
	self := must(os.Executable())
	for _, test := range []struct{ settings, want string }{
		{"kubernetes=1.33.1", "Kubernetes v1.33.1"},
		{"upgradeTo=v1.34.0", "upgrade to v1.34.0"},
		{"kubernetes=v1.31.4:v1.32.3", "upgrade to v1.32.3"},
		{"kubernetes=v1.31.4 upgradeTo=v1.32.3", "upgrade to v1.32.3"},
		{"etcd=3.5.16", "etcd: 3.5.16-0"},
		{"kubeadm=" + self, "kubeadm of v1.34.3"},
		{"kubeadm=" + self + " upgradeTo=v1.34.0", "kubeadm of v1.34.0"},
		{"kubelet@1.33.4=" + self, "kubelet of v1.33.4"},
		{"kubernetes=v1.31.4", "skips a minor release"},
		{"kubernetes=1.30", "1.30"},
		{"kubernetes=v1.33.1 kubernetes=v1.33.2", "given twice"},
		{"kubernetes=v1.31.4:v1.32.3 upgradeTo=v1.32.2", "given twice"},
		{"kubernets=v1.33.1", `did you mean "kubernetes"`},
		{"clusterAPI=v1.8.4", "needs provider: capd"},
		{"kubeadm", "want NAME=VERSION"},
		{"kubeadm=./nothing", "no such file"},
		{"kubeadm=testdata", "no regular file"},
		{"kubeadm=testdata/full.yaml", "no Linux program"},
		{"kubeadmn=" + self, "unknown component"},
		{"kubeadm@v1.32.3=" + self, "never runs kubeadm of v1.32.3"},
		{"kubeadm=" + self + " kubeadm@v1.34.3=" + self, "given twice"},
		{"kubelet=v1.32.3 kubelet@v1.33.4=" + self, "cannot also start"},
	} {
		got, err := plan.With(strings.Fields(test.settings)...)
		says := got.Describe()
		for _, binary := range got.Binaries {
			says += fmt.Sprint(binary.Name, " of ", binary.Release)
		}
		if err != nil {
			says = strings.TrimPrefix(err.Error(), test.settings+": ")
		}
		if !strings.Contains(says, test.want) {
			t.Errorf("%s: got %s, want %s", test.settings, says, test.want)
		}
	}
	moved := must(must(plan.With("kubeadm=" + self)).With("upgradeTo=v1.34.0"))
	equal(t, moved.Own(v1(34, 0)), []string{"kubeadm"})
	late := mustParse(t, sample(t, "cases", "kubeadmUpgrade:\n", "waitSettled:\n")).Plans[0]
	equal(t, must(late.With("kubeadm="+self)).Own(v1(33, 4)), []string{"kubeadm"})
	manager := release.Binary{Name: "kcp-manager", Last: true}
	if _, err := plan.WithBinary(manager); err == nil {
		t.Error("a manager is taken on kind")
	}
	capd := mustParse(t, sample(t, "capd")).Plans[0]
	equal(t, must(capd.WithBinary(manager)).Binaries[0].Release, capd.Cluster.ClusterAPI)
}

func TestAPlanWithoutSecretsIsTheSameAsItIsSaved(t *testing.T) {
	// The last has its cluster in its case alone, and its target in its step alone.
	all := append(must(Catalogue(scenarios.Files)), mustParse(t, sample(t, "cases")),
		mustParse(t, `{apiVersion: relapse/v1, kind: Scenario, name: a, summary: a, fidelity: stand-in, fault: [removeFile: {node: cp-0, path: /a}],
trigger: [{id: up, kubeadmUpgrade: {to: v1.34.3}}], signature: [step: {id: up, fails: true}], cases: [{name: a, cluster: {kubernetes: v1.33.4}}]}`))
	for _, s := range all {
		for _, plan := range s.Plans {
			saved, err := plan.AsSaved()
			if err != nil {
				t.Fatal(err)
			}
			// A patch keeps its values, but not its style.
			equal(t, len(saved.Cluster.Patches), len(plan.Cluster.Patches))
			saved.Cluster.Patches = plan.Cluster.Patches
			equal(t, saved.Describe(), plan.Describe())
		}
	}
}
