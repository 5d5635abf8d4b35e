package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/scenario"
	_ "github.com/relapse/relapse/internal/steps"
)

func TestMistakesAboutMomentsAreNamed(t *testing.T) {
	const file = `{apiVersion: relapse/v1, kind: Scenario, name: a, summary: a, fidelity: stand-in, cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3},
 fault: [{%s}], trigger: [{id: rest, waitSettled: {}%s}, {id: up, kubeadmUpgrade: {}}], signature: [{step: {id: up, fails: true}}]}`
	at := func(step, name string) string {
		return fmt.Sprintf("when: {moment: {step: %s, node: cp-0, name: %s}}, ", step, name)
	}
	for _, test := range [][3]string{
		{at("up", "start etcd") + "killKubeadm: {}", "", ""},
		{"killKubeadm: {}", "", "killKubeadm needs a when with a moment"},
		{at("up", "start etcd") + "loseReply: {}", "", "loseReply needs a when with a moment: a request"},
		{at("up", "remove /a") + "failWrite: {}", "", "a `write` or a `move`"},
		{at("up", "wrote /a") + "killKubeadm: {}", "", `did you mean "write"?`},
		{at("up", "write") + "killKubeadm: {}", "", "a verb and what it acts on"},
		{at("up", "write /tmp/a1234567/b") + "killKubeadm: {}", "", `write "write /tmp/a*/b"`},
		{at("rest", "start etcd") + "killKubeadm: {}", "", "only kubeadmUpgrade, join, reset and a rollout that waits have moments"},
		{at("up", "start etcd") + "killKubeadm: {}", ", retries: 1", "retries is only for"},
	} {
		_, err := scenario.Parse("s.yaml", fmt.Appendf(nil, file, test[0], test[1]))
		if (err == nil) != (test[2] == "") || !strings.Contains(fmt.Sprint(err), test[2]) {
			t.Errorf("%s%s: got %v, want %q", test[0], test[1], err, test[2])
		}
	}
}

func exploredShop(t *testing.T) (shop, sound scenario.Plan) {
	t.Helper()
	s, err := scenario.Load("../../examples/shop")
	if err != nil {
		t.Fatal(err)
	}
	if sound, err = s.Plans[0].Sound(); err != nil {
		t.Fatal(err)
	}
	return s.Plans[0], sound
}

func TestAFindingReachesTheFilesOfItsRehearsalFromAnywhere(t *testing.T) {
	_, sound := exploredShop(t)
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, sound.Source, 0o644); err != nil {
		t.Fatal(err)
	}
	moved, err := scenario.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(moved.Plans[0].Dir, moved.Plans[0].Cluster.KubeadmConfig)); err != nil || moved.Plans[0].Cluster.KubeadmConfig == "" {
		t.Error(err)
	}
}

func TestARemedyIsRetriedWithoutBeingHeld(t *testing.T) {
	s, err := scenario.Load("../../scenarios/upgrade-loses-manifest")
	if err != nil {
		t.Fatal(err)
	}
	plan := s.Plans[0]
	if last := plan.Remedy[len(plan.Remedy)-1]; last.Retries == 0 || plan.Holds(last) || !plan.Holds(plan.Trigger[0]) {
		t.Errorf("the remedy has %d retries; it is held: %t; the trigger: %t", last.Retries, plan.Holds(last), plan.Holds(plan.Trigger[0]))
	}
}

func TestAnExploredRehearsalVerifiesOnlyWhatIsReady(t *testing.T) {
	shop, sound := exploredShop(t)
	for _, steps := range [][]scenario.Step{sound.Arrange, sound.Trigger} {
		if before := steps[len(steps)-len(shop.After)-1]; !strings.Contains(before.Does(), "what was applied is ready") {
			t.Errorf("verify follows %q", before.Does())
		}
	}
}

func TestAHealAtAMomentGoesOnlyWithItsFault(t *testing.T) {
	s, err := scenario.Parse("a", []byte(`{apiVersion: relapse/v1, kind: Scenario, name: a, summary: b, fidelity: stand-in,
 cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3}, trigger: [{id: up, kubeadmUpgrade: {}}], signature: [{step: {id: up, fails: true}}],
 fault: [{id: cut, rejectTraffic: {node: cp-0, port: 2379}}, {when: {moment: {step: up, node: cp-0, name: exit}}, heal: {step: cut}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if parts := s.Plans[0].StepParts(); len(parts) != 2 {
		t.Errorf("its parts are %v", parts)
	}
}
