package scenario

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/release"
)

// sample returns a file of testdata with the first of each old text replaced by its new one.
func sample(t testing.TB, name string, oldNew ...string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			t.Fatalf("%s has no %q", name, oldNew[i])
		}
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return text
}

func mustParse(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("s.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || err.Error() != want {
		t.Errorf("\n got %v\nwant %s", err, want)
	}
}

func v1(minor, patch int) release.Version {
	return release.Version{Major: 1, Minor: minor, Patch: patch}
}

func TestParseAppliesDefaults(t *testing.T) {
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	text := sample(t, "minimal")
	plan := mustParse(t, text).Plans[0]
	equal(t, Each(plan.Steps(), func(s Step) string { return fmt.Sprint(s.Number, " ", s.ID, " ", s.Timeout, " ", s.Does()) }), []string{
		"1  30s copy " + manifest + " to " + manifest + ".bak on cp-0", "2 upgrade 15m0s upgrade to v1.34.3 with kubeadm",
		"3  30s remove " + manifest + ".bak on cp-0", "4  15m0s upgrade to v1.34.3 with kubeadm",
	})
	equal(t, []int{len(plan.Fault), len(plan.Trigger), len(plan.Remedy), len(plan.Signature)}, []int{1, 1, 2, 2})
	plan.Fault, plan.Trigger, plan.Remedy, plan.Signature = nil, nil, nil, nil
	equal(t, plan, Plan{
		Scenario: "manifest-backup", Case: "default", Default: true, Fidelity: "real-cause", Expect: "reproduced",
		Summary: "A copy of etcd.yaml left beside it makes kubeadm upgrade hang on etcd.",
		Source:  []byte(text),
		Cluster: Cluster{Provider: "kind", Kubernetes: v1(33, 4), ControlPlanes: 1},
	})
}

func TestCasesOverrideTheTopLevel(t *testing.T) {
	s := mustParse(t, sample(t, "cases"))
	equal(t, s.References, []string{"https://example.com/report"})
	equal(t, s.Plans[0].Describe(), `backup@old: A copy of etcd.yaml shadows the manifest.
Fidelity: real-cause
Cluster: kind, Kubernetes v1.33.4, control planes: 1
Changed timeouts:
  upgradeManifests: 1m (upstream 5m)
  syncFrequency: 1m30s (upstream 1m)
Arrange:
  1. wait until the control plane has been ready and unchanged for 10s (deadline 4m)
Fault:
  2. copy /m/etcd.yaml to /m/etcd.bak on cp-0 (deadline 30s)
  3. wait until the control plane has been ready and unchanged for 25s (deadline 1h)
Trigger:
  4. upgrade to v1.34.3 with kubeadm (id upgrade, deadline 15m)
Signature:
  - step upgrade succeeds
  - etcd on cp-0 runs another image than before the fault
Remedy:
  5. remove /m/etcd.bak on cp-0 (deadline 30s)
  6. upgrade to v1.34.3 with kubeadm (deadline 15m)
Waived invariants:
  api-ready: It stays down.
  schedulable: There is no network.
Expected verdict: reproduced
`)
	fixed := s.Plans[1]
	equal(t, []string{fixed.ID(), fixed.Summary, fixed.Expect, fixed.Fidelity},
		[]string{"backup@fixed", "A later release.", "not-reproduced", "stand-in"})
	equal(t, fixed.Cluster.Kubernetes, v1(33, 4))
	equal(t, fixed.Targets(), []release.Version{v1(34, 9)})
	equal(t, fixed.Timeouts.Declared(), map[string]string{"fileCheckFrequency": "5s"})
	equal(t, []int{len(fixed.Arrange), len(fixed.Waived), fixed.Fault[0].Number}, []int{0, 0, 1})
}

func TestSpellingsActAsTheCleanFile(t *testing.T) {
	clean := sample(t, "minimal")
	want := mustParse(t, clean).Plans[0].Describe()
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"BOM and comment":  "\ufeff# a\r\n---\r\n" + clean,
		"comments":         "# a\n" + strings.ReplaceAll(clean, "\n", " # b\n"),
		"document markers": "---\n" + clean + "---\n",
		"no final newline": strings.TrimSpace(clean),
		"no v":             strings.ReplaceAll(clean, "v1.3", "1.3"),
		"null lists":       strings.ReplaceAll(clean, "[]", ""),
		"defaults":         sample(t, "minimal", "provider: kind, ", "", ", controlPlanes: 1", ""),
		"alias":            sample(t, "minimal", "{to: v1.34.3}", "&up {to:  v1.34.3}", "{to: v1.34.3}", "*up"),
		"own key wins":     sample(t, "minimal", "{provider: kind,", "{<<: {kubernetes: v1.23.0},"),
		"first merge wins": sample(t, "minimal", "kubernetes: v1.33.4", "<<: [{kubernetes: v1.33.4}, {kubernetes: v1.23.0}]"),
		"merged alias":     sample(t, "minimal", "{node: cp-0,", "{<<: &n {node:  cp-0},", "{node: cp-0,", "{<<: *n,"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustParse(t, text).Plans[0].Describe(), want) })
	}
}
