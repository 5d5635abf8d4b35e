package bundle

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/scenarios"
)

func builtIn(t *testing.T) (plans []scenario.Plan) {
	t.Helper()
	catalogue, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range catalogue {
		plans = append(plans, s.Plans...)
	}
	return plans
}

func TestTheShellOfEachBuiltInScenarioParses(t *testing.T) {
	whole := []string{
		"dead-member-blocks-join", "dual-stack-loopback", "etcd-rollback-restores-nothing", "kcp-dies-between-writes", "kcp-leaks-learner", "kubelet-rbac-stalls-kcp",
		"learner-never-promoted", "machine-stuck-deleting", "manifest-backup", "sandbox-changed", "upgrade-drops-encryption",
	}
	for _, plan := range builtIn(t) {
		var record evidence.Record
		for _, step := range plan.Steps() {
			record.Steps = append(record.Steps, evidence.Step{Number: step.Number, Roles: map[string]string{
				scenario.OldestMachine: "cp-0", scenario.NewestMachine: "cp-3", scenario.DeletingMachine: "cp-0",
			}})
		}
		r := newRecipe(plan, steps.Masks{}, record)
		list := append(r.provoke(), r.remedy()...)
		if slices.Contains(whole, plan.Scenario) && !complete(list) {
			t.Errorf("%s has a step without commands: %+v", plan.ID(), list)
		}
		text := clusterOf(r.Shell).commands() + "\n" + r.preamble(list) + "\n" + textOf(list)
		if out, err := exec.Command("bash", "-n", "-c", text).CombinedOutput(); err != nil || len(out) > 0 || strings.Contains(text, "%!") {
			t.Errorf("%s: %s in:\n%s", plan.ID(), out, text)
		}
	}
}

func TestTheShellOfFileStepsTakesTextAsText(t *testing.T) {
	const text = "'; touch owned #\n$(touch owned) `touch owned` \\n %s \"$HOME\"\nEOF\n"
	dir := t.TempDir()
	name := func(suffix string) string { return filepath.Join(dir, "a b; $(touch owned) '"+suffix) }
	s, err := scenario.Parse("test", fmt.Appendf(nil, `{apiVersion: relapse/v1, kind: Scenario, name: a, summary: a, fidelity: aftermath, cluster: {kubernetes: v1.33.4},
fault: [writeFile: {node: cp-0, path: %[1]q, content: %[4]q}, copyFile: {node: cp-0, from: %[1]q, to: %[2]q}, copyFile: {node: cp-0, from: %[1]q, to: %[3]q},
  editFile: {node: cp-0, path: %[2]q, replace: 'E.F', with: %[4]q}, damageFile: {node: cp-0, path: %[3]q, offset: 1, length: 1},
  {id: gone, removeFile: {node: cp-0, path: %[1]q}}, heal: {step: gone}],
trigger: [observe: {for: 1s}], signature: [runningImage: {node: cp-0, container: etcd, unchanged: true}]}`, name("1"), name("2"), name("3"), text))
	if err != nil {
		t.Fatal(err)
	}
	script, ok := Script(s.Plans[0])
	cmd := exec.Command("bash", "-c", "test() { :; }; sleep() { :; }; kubectl() { :; }\n"+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir)
	if out, err := cmd.CombinedOutput(); !ok || err != nil {
		t.Fatalf("%v: %s in:\n%s", err, out, script)
	}
	for path, want := range map[string]string{name("1"): text, name("2"): strings.Replace(text, "EOF", text, 1), name("3"): "'\xc4" + text[2:], filepath.Join(dir, "owned"): ""} {
		if got, err := os.ReadFile(path); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s has %q, %v, want %q", path, got, err, want)
		}
	}
}
