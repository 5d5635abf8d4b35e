package explore

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/scenario"
	_ "github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/scenarios"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var names = []string{
	"write /etc/kubernetes/pki/a.crt", "write /etc/kubernetes/pki/a.key", "write /var/lib/kubelet/config.yaml", "move /etc/kubernetes/manifests/etcd.yaml to /b",
	"remove /etc/kubernetes/tmp/x*/a", "create configmaps/a", "update configmaps/a", "etcd MemberPromote", "start etcd",
}

// momentsOf ends them with kubeadm's exit.
func momentsOf(step string, names ...string) (moments []evidence.Moment) {
	times := map[string]int{}
	for _, name := range append(slices.Clone(names), evidence.Exit) {
		times[name]++
		moments = append(moments, evidence.Moment{Step: step, Node: "cp-0", Name: name, Times: times[name]})
	}
	return moments
}

func every(Trial) bool { return true }

func TestTheOrderTakesWhatIsNewFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moments, seed := momentsOf("upgrade", rapid.SliceOfN(rapid.SampledFrom(names), 1, 30).Draw(t, "names")...), rapid.Uint64().Draw(t, "seed")
		cluster := scenario.Cluster{ControlPlanes: rapid.SampledFrom([]int{1, 3}).Draw(t, "nodes")}
		trials := order(moments, cluster, every, seed)
		if !slices.Equal(trials, order(moments, cluster, every, seed)) {
			t.Fatal("the same seed gave another order")
		}
		for what, of := range map[string]func(Trial) string{
			"trial": Trial.key, "kind": func(t Trial) string { return kindOf(t.Moment) }, "pair": func(t Trial) string { return kindOf(t.Moment) + t.Fault },
		} {
			all := scenario.Each(trials, of)
			distinct := len(slices.Compact(slices.Sorted(slices.Values(all))))
			if first := len(slices.Compact(slices.Sorted(slices.Values(all[:distinct])))); first != distinct || what == "trial" && distinct != len(all) {
				t.Fatalf("a %s comes twice before all %d have come once: %v", what, distinct, trials)
			}
		}
		for _, moment := range moments[:len(moments)-1] {
			if !slices.Contains(trials, Trial{Fault: "killKubeadm", Moment: moment}) {
				t.Fatalf("%s has no trial", moment)
			}
		}
		for _, trial := range trials {
			in := 0
			for i := range 3 {
				if trial.isIn(nightly.Shard{Index: i + 1, Count: 3}) {
					in++
				}
			}
			if in != 1 {
				t.Fatalf("%s is in %d shards", trial, in)
			}
		}
	})
}

func TestEveryTrialOfEveryPlanIsAScenario(t *testing.T) {
	all, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range []string{"explore", "shop", "own-network"} {
		s, err := scenario.Load("../../examples/" + example)
		if all = append(all, s); err != nil {
			t.Fatal(err)
		}
	}
	explored := 0
	for _, s := range all {
		for _, plan := range s.Plans {
			sound, err := plan.Sound()
			if err != nil {
				if !strings.Contains(err.Error(), "nothing to explore") {
					t.Errorf("%s: %v", plan.ID(), err)
				}
				continue
			}
			explored++
			// The steps that are left out may have asked for Machines.
			plan.Cluster.Later, plan.Cluster.LaterWorkers = sound.Cluster.Later, sound.Cluster.LaterWorkers
			if !reflect.DeepEqual(sound.Cluster, plan.Cluster) || !slices.Equal(sound.Targets(), plan.Targets()) || len(sound.Fault)+len(sound.Remedy) > 0 {
				t.Errorf("%s is explored as\n%s", plan.ID(), sound.Describe())
			}
			step := sound.Trigger[slices.IndexFunc(sound.Trigger, scenario.Step.HasMoments)]
			moments := momentsOf(step.ID, names[3], names[7])
			if sound.Cluster.Managed() {
				moments = []evidence.Moment{{Step: step.ID, Node: "management", Name: "create machines", Times: 1}}
			}
			for _, trial := range order(moments, sound.Cluster, every, 1) {
				got, err := scenario.Incident{Name: "a", Summary: "It: fails.", Expect: "reproduced", Fault: trial.steps(nil, sound.Cluster), Signature: []string{failsWith(step.ID, "it's [1] bad")}}.With(sound)
				if err != nil || got.Fault[0].When != (scenario.MomentCondition{Moment: trial.Moment}) || got.StepWithID(step.ID).Retries != scenario.Either(sound.Cluster.Managed(), 1, scenario.ExploreRetries) {
					t.Fatalf("%s, %s: %v", plan.ID(), trial, err)
				}
			}
		}
	}
	if explored < 10 {
		t.Errorf("only %d plans could be explored", explored)
	}
}

func TestAPatternMatchesItsLineInAnotherRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.SampledFrom([]string{"error:", "[ERROR", `"a.b"`, "it's", "(x)", `\n`, "", "10.0.0.%[1]d:6443", "relapse-%[1]d-control-plane"}), 0, 40).Draw(t, "words")
		line := func(run int) string {
			return strings.ReplaceAll("failed "+strings.Join(words, " "), "%[1]d", fmt.Sprint(run))
		}
		pattern := regexp.MustCompile(patternOf(line(1)))
		if !pattern.MatchString(line(1)) || !pattern.MatchString(line(234)) || pattern.MatchString("all is well") || essenceOf(line(1)) != essenceOf(line(234)) {
			t.Fatalf("%s for %s", pattern, line(1))
		}
	})
}

func TestAJoiningNodesEtcdIsStruckOnceItRuns(t *testing.T) {
	moments := momentsOf("join", "etcd MemberAdd", "start etcd", "etcd MemberPromote")
	for i := range moments {
		moments[i].Node = "spare-0"
	}
	for i, want := range []string{"cp-0", "spare-0", "spare-0"} {
		if got := (Trial{Fault: "killEtcd", Moment: moments[i]}).member(moments); got != want {
			t.Errorf("at %s: got %s, want %s", moments[i], got, want)
		}
	}
}
