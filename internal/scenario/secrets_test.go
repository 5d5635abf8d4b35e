package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/redact"
)

const withSecrets = `apiVersion: relapse/v1
kind: Scenario
name: test
summary: A test.
fidelity: stand-in
secrets: {PASSWORD: {env: TEST_PASSWORD}, LICENCE: {file: licence.txt}}
cluster:
  kubernetes: v1.33.4
  patches: [{target: etcd, patch: 'metadata: {annotations: {a: "${PASSWORD}"}}'}]
fault:
  - writeFile: {node: cp-0, path: /a, content: '${LICENCE} ${OTHER}'}
  - apply: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: '${PASSWORD}'}}]}
trigger:
  - {id: look, command: {node: cp-0, run: 'login "${PASSWORD}"'}}
signature:
  - step: {id: look, output: '^${PASSWORD}$'}
`

func TestASecretFromOutsideStaysTextAndIsNeverSaved(t *testing.T) {
	t.Cleanup(redact.Forget)
	const password = `a"; rm -r (x) #`
	dir := t.TempDir()
	for name, content := range map[string]string{fileName: withSecrets, "licence.txt": "\ufeffKEY-1234\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	plan := must(Load(dir)).Plans[0]
	for value, want := range map[string]string{"": "the variable TEST_PASSWORD is not set", "abc": "fewer than 4 characters"} {
		t.Setenv("TEST_PASSWORD", value)
		if _, err := plan.WithSecrets(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	t.Setenv("TEST_PASSWORD", password)
	plan = must(must(plan.WithReleases("kubernetes=v1.34.3")).WithSecrets())
	// The types of steps and checks are in packages that import this one.
	field := func(of fmt.Stringer, name string) reflect.Value { return reflect.ValueOf(of).FieldByName(name) }
	for got, want := range map[string]string{
		field(plan.Fault[0].Action, "Content").String():                       "KEY-1234 ${OTHER}",
		field(plan.Fault[1].Action, "Objects").Interface().([]Object)[0].JSON: `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"stringData":{"a":"a\"; rm -r (x) #"}}`,
		field(plan.Trigger[0].Action, "Run").String():                         `login "${PASSWORD}"`,
		plan.Cluster.Patches[0].YAML:                                          "metadata:\n    annotations:\n        a: 'a\"; rm -r (x) #'\n",
		plan.Secrets[0].Value:                                                 password,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if !field(plan.Signature[0], "Output").Interface().(*regexp.Regexp).MatchString(password) || !plan.PatchesHoldSecrets() || plan.Cluster.Kubernetes.String() != "v1.34.3" {
		t.Errorf("got %s", plan.Describe())
	}
	if saved := string(must(plan.Redacted())) + plan.Describe(); strings.Contains(saved, "rm -r") || strings.Contains(saved, "KEY-1234") || !strings.Contains(saved, "${LICENCE}") {
		t.Errorf("got %s", saved)
	}
}

func TestABuiltInScenarioIsSavedWithItsMeaning(t *testing.T) {
	for _, path := range must(filepath.Glob("../../scenarios/*/scenario.yaml")) {
		redact.Forget()
		for i, plan := range must(Load(path)).Plans {
			saved := must(ParseSaved(path, must(plan.Redacted()))).Plans[i]
			// This one makes a Secret.
			if masked := strings.Contains(string(saved.Source), redact.Mask); saved.Describe() != plan.Describe() || masked != (plan.Scenario == "upgrade-drops-encryption") {
				t.Errorf("%s is saved as\n%s", plan.ID(), saved.Source)
			}
		}
	}
	redact.Forget()
}

func TestAFixHasToSayMoreThanThatAStepFails(t *testing.T) {
	for fix, want := range map[string]string{
		`checks: [{step: {id: look, fails: true}}]`: "only with the output that says why",
		`checks: [{step: {id: lock, output: a}}]`:   `did you mean "look"`,
		`checks: []`: "at least one",
		`checks: [{step: {id: look, output: a}}], waive: {no-lost-writes: because}`: "what breaks no-lost-writes is no fix",
	} {
		if _, err := Parse("test.yaml", []byte(withSecrets+"fixes: [{summary: A fix., "+fix+"}]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", fix, err, want)
		}
	}
}
