package verdict

import (
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
)

type verdictTest struct {
	name, arm string
	change    func(*fixture)
	want      Verdict
	// reason is how it begins.
	reason string
}

func checkVerdicts(t *testing.T, start func() *fixture, tests []verdictTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := start()
			test.change(f)
			if arm := f.judge(t, test.arm); arm.Verdict != test.want || !strings.HasPrefix(arm.Reason, test.reason) {
				t.Errorf("got %s (%s), want %s (%s...)", arm.Verdict, arm.Reason, test.want, test.reason)
			}
		})
	}
}

func loseWrites(f *fixture) { f.after.API.Value.Writes = map[string]string{} }

func TestLostWritesLeadWhateverElseHappened(t *testing.T) {
	const lost = "no-lost-writes: failed: lost 1 of 1"
	checkVerdicts(t, upgraded, []verdictTest{
		{"a trigger that fails", evidence.Fault, func(f *fixture) { hang(f); f.log = ""; loseWrites(f) }, FailedDifferently, lost},
		{"the incident", evidence.Fault, func(f *fixture) { hang(f); loseWrites(f) }, Reproduced, lost},
		{"a fault that does not take", evidence.Fault, func(f *fixture) { f.record.Steps[0].Error = "no"; loseWrites(f) }, FailedDifferently, lost},
		{"an API that is down", evidence.Fault, func(f *fixture) { hang(f); f.log, f.after.API.Error = "", "down"; loseWrites(f) }, FailedDifferently, lost},
		{"a node that died afterwards", evidence.Fault, func(f *fixture) { f.record.Environment = "it died"; loseWrites(f) }, FailedDifferently, lost},
		{"a control that fails", evidence.Control, func(f *fixture) { hang(f); loseWrites(f) }, Violated, lost},
		{"a remedy that fails", evidence.Recovery, func(f *fixture) { f.record.Steps[2].Error = "no"; loseWrites(f) }, Violated, lost},
	})
	f := upgraded()
	hang(f)
	loseWrites(f)
	if arm := f.judge(t, evidence.Fault); AsExpected(f.plan(t), arm) || arm.Checks[0].Name != scenario.NoLostWrites {
		t.Errorf("a reproduction that lost writes is as expected, or does not lead with them: %v", arm.Checks[0])
	}
	f.replan = func(p *scenario.Plan) { p.Waived = map[string]string{scenario.NoLostWrites: "that is the incident"} }
	if arm := f.judge(t, evidence.Fault); !AsExpected(f.plan(t), arm) {
		t.Errorf("with the waiver: %s", arm.Reason)
	}
}

func TestWhatAScenarioAppliesHasToBeReady(t *testing.T) {
	shop := func(workload evidence.Workload) func(*fixture) {
		workload.Name = "Deployment/shop"
		return func(f *fixture) { f.after.Workloads = []evidence.Workload{workload} }
	}
	neverReady := func(f *fixture) { f.record.Unready, f.record.Steps, f.after = "Deployment/shop is not ready", nil, nil }
	checkVerdicts(t, upgraded, []verdictTest{
		{"ready", evidence.Control, shop(evidence.Workload{}), Held, "every step"},
		{"not at the end", evidence.Control, shop(evidence.Workload{Unready: "0/1"}), Violated, "workloads-ready: failed: Deployment/shop is not ready: 0/1"},
		{"not after the fault", evidence.Fault, shop(evidence.Workload{Unready: "0/1"}), FailedDifferently, "workloads-ready: failed"},
		{"not seen", evidence.Control, shop(evidence.Workload{Error: "refused"}), Environment, "workloads-ready: not-checked"},
		{"never", evidence.Control, neverReady, Violated, "workloads-ready: failed: Deployment/shop"},
	})
}

func TestWhatBreaksTheProbesIsNotBlamedOnKubernetes(t *testing.T) {
	refused := &evidence.Probe[string]{Error: "denied by a policy"}
	checkVerdicts(t, upgraded, []verdictTest{
		{"only after the trigger", evidence.Control, func(f *fixture) { f.record.Deployment = refused }, Violated, "schedulable: failed"},
		{"before it too", evidence.Control, func(f *fixture) { f.record.Deployment, f.record.DeploymentBefore = refused, refused }, Environment, "schedulable: not-checked"},
		{"a pull", evidence.Control, func(f *fixture) { f.record.Steps[1].Error, f.record.Unpullable = "no", "a pod has to pull" }, Environment, "a pod has to pull"},
		{"a pull in the incident", evidence.Fault, func(f *fixture) { hang(f); f.record.Unpullable = "a pod has to pull" }, Reproduced, "the fault took hold"},
	})
}

func TestASurplusMachineIsAFinding(t *testing.T) {
	surplus := func(f *fixture) {
		f.record.Surplus, f.record.Steps[1].Error = []string{"kcp-abcde"}, "the Machines have stood still"
	}
	checkVerdicts(t, observed, []verdictTest{
		{"control", evidence.Control, surplus, Violated, "machines-converged: failed: Cluster API made kcp-abcde"},
		{"fault", evidence.Fault, surplus, FailedDifferently, "machines-converged: failed: Cluster API made kcp-abcde"},
	})
}

func TestTheSignatureCountsOnlyOnceTheRemedyHasHadItsTurn(t *testing.T) {
	// The remedy's steps begin at the seconds 10 and 30, and the last look is at 60.
	complainsAt := func(second float64, last string) func(*fixture) {
		return func(f *fixture) {
			f.record.Steps = []evidence.Step{
				{Number: 3, Section: evidence.InRemedy, Start: at(10), Seconds: 20}, {Number: 4, Section: evidence.InRemedy, Start: at(30), Seconds: 10},
			}
			f.record.RestSince = at(41)
			f.collected = map[string]string{"nodes/cp-0/kubelet.log": at(second).Format("2006-01-02T15:04:05.000000-0700") + " host kubelet[1]: refused\n"}
			f.replan = func(p *scenario.Plan) {
				p.Signature = []scenario.Check{LogCheck{Log: scenario.Log{Node: "cp-0", Service: "kubelet"}, Matches: regexp.MustCompile("refused")}}
				p.Remedy = []scenario.Step{{Number: 3, Kind: "heal"}, {Number: 4, Kind: cmp.Or(last, p.Trigger[0].Kind), Action: p.Trigger[0].Action}}
			}
		}
	}
	checkVerdicts(t, observed, []verdictTest{
		{"while the fault is being healed", evidence.Recovery, complainsAt(11, "waitSettled"), Held, "every step"},
		{"while the cluster recovers", evidence.Recovery, complainsAt(31, "waitSettled"), Held, "every step"},
		{"at rest", evidence.Recovery, complainsAt(45, "waitSettled"), Violated, "the signature is still there"},
		{"while the remedy observes", evidence.Recovery, complainsAt(35, "observe"), Violated, "the signature is still there"},
		{"before the trigger is taken again", evidence.Recovery, complainsAt(11, ""), Held, "every step"},
		{"when it is", evidence.Recovery, complainsAt(31, ""), Violated, "the signature is still there"},
	})
}

// shadowEtcd adds a copy of etcd's manifest from before the upgrade.
func shadowEtcd(f *fixture) {
	etcd := &f.node().Manifests.Value.Pods[0]
	etcd.Shadowed, etcd.Winner = []manifests.Definition{etcd.Winner}, manifests.Definition{File: "etcd.yaml.bak", Images: []string{"r/etcd:3.5.21-0"}}
}

func TestAScenarioSaysWhatAFixLooksLike(t *testing.T) {
	refuses := func() *fixture {
		f := upgraded()
		hang(f)
		shadowEtcd(f)
		f.log, f.record.Target = "[ERROR Manifests]: etcd.yaml.bak\n", evidence.Target{Kubernetes: "v1.33.4"}
		f.replan = func(p *scenario.Plan) {
			s, err := scenario.Parse("sample.yaml", []byte(planText+`fixes:
  - summary: It refuses.
    checks: [{step: {id: upgrade, fails: true, output: 'ERROR.*bak'}}]
    waive: {static-pods-current: The copy stays.}`))
			if err != nil {
				t.Fatal(err)
			}
			*p = s.Plans[0]
		}
		return f
	}
	checkVerdicts(t, refuses, []verdictTest{
		{"the fix", evidence.Fault, func(*fixture) {}, NotReproduced, "the fault took hold, the invariants hold, and the arm ended as the scenario says that a fix does: It refuses."},
		{"another refusal", evidence.Fault, func(f *fixture) { f.log = "[ERROR Swap]\n" }, FailedDifferently, "step 2"},
		{"the fix, and harm", evidence.Fault, func(f *fixture) { f.node().DNS.Error = "no" }, FailedDifferently, "dns-resolves"},
		{"the fix, and the bug", evidence.Fault, func(f *fixture) { f.log += "hash for component etcd\n" }, Reproduced, "the fault"},
		{"a refusal without the fault", evidence.Control, func(*fixture) {}, Violated, "step 2"},
	})
}

func TestAUsersKubeletIsJudgedByWhatItRuns(t *testing.T) {
	checkVerdicts(t, upgraded, []verdictTest{
		{"a stock one", evidence.Fault, shadowEtcd, FailedDifferently, "static-pods-current"},
		{"one that passes over the copy", evidence.Fault, func(f *fixture) { shadowEtcd(f); f.after.OwnKubelet = true }, NotReproduced, "the fault"},
		{"one that runs the copy", evidence.Recovery, func(f *fixture) {
			shadowEtcd(f)
			f.after.OwnKubelet, f.record.Target.Images, f.node().Containers.Value[0].Images = true, nil, []string{"r/etcd:3.5.21-0"}
		}, Violated, "static-pods-current"},
	})
}

func TestASecretThatIsAlsoANameChangesNoVerdict(t *testing.T) {
	t.Cleanup(redact.Forget)
	start := func() *fixture {
		f := observed()
		f.log, f.record.Steps[1].Log = "the hash for component etcd\n", "steps/02-upgrade.log"
		f.record.Steps[1].Error, f.after.Nodes[0].Containers = "exit status 1", f.before.Nodes[0].Containers
		return f
	}
	for _, arm := range []string{evidence.Control, evidence.Fault, evidence.Recovery} {
		f := start()
		f.collected = map[string]string{"steps/02-upgrade.log": f.log}
		want := f.judge(t, arm)

		// Every word of the evidence becomes a secret.
		all, _ := json.Marshal([]any{f.record, f.before, f.after, f.events, f.log})
		redact.Learn(regexp.MustCompile(`[\w./:-]+`).FindAllString(string(all), -1)...)
		matcher := NewMatcher(f.plan(t))
		for _, search := range matcher.Search("steps/02-upgrade.log") {
			_, _ = io.WriteString(search, f.log)
			_ = search.Close()
		}
		matches, _ := json.Marshal(matcher.Matches())
		f.collected = map[string]string{"steps/02-upgrade.log": redact.Text(f.log), evidence.MatchesFile: string(matches)}
		f.record, f.before, f.after, f.events = redact.Fields(f.record), redact.Fields(f.before), redact.Fields(f.after), redact.Fields(f.events)
		got := f.judge(t, arm)
		if strings.Contains(f.collected["steps/02-upgrade.log"], "component") || got.Verdict != want.Verdict || len(got.Checks) != len(want.Checks) {
			t.Fatalf("%s: got %s (%s), want %s", arm, got.Verdict, got.Reason, want.Verdict)
		}
		for i, check := range got.Checks {
			if check.Status != want.Checks[i].Status {
				t.Errorf("%s: got %s, want %s", arm, check, want.Checks[i])
			}
		}
	}
}

func TestALineThatMayHaveBeenDroppedIsNotAbsent(t *testing.T) {
	droppedUntil := func(second float64) func(*fixture) {
		return func(f *fixture) {
			note, _ := json.Marshal([]evidence.Dropped{{Container: "etcd", Until: at(second)}})
			f.collected = map[string]string{"nodes/cp-0/pods/etcd/etcd/0.log": "", "nodes/cp-0/pods/" + evidence.DroppedFile: string(note)}
			f.replan = func(p *scenario.Plan) {
				p.Signature = []scenario.Check{LogCheck{Log: scenario.Log{Node: "cp-0", Container: "etcd"}, Matches: regexp.MustCompile("refused")}}
			}
		}
	}
	checkVerdicts(t, observed, []verdictTest{
		{"before the trigger", evidence.Control, droppedUntil(5), Held, "every step"},
		{"during it", evidence.Control, droppedUntil(20), Environment, "the container etcd"},
	})
}

func TestAControlPlaneThatJoinsAfterAnUpgradeRunsTheReleasesEtcd(t *testing.T) {
	older := func(f *fixture) {
		node := &f.after.Nodes[2]
		node.Containers.Value[0].Images, node.Etcd.Value.Version = []string{"r/etcd:3.6.4-0"}, "3.6.4"
		node.Manifests.Value.Pods[0].Winner.Images = node.Containers.Value[0].Images
	}
	checkVerdicts(t, observed, []verdictTest{
		{"one that has joined", evidence.Control, func(f *fixture) { older(f); f.record.Target.Etcd = map[string]string{"cp-2": "r/etcd:3.6.4-0"} }, Held, "every step"},
		{"one that was upgraded", evidence.Control, older, Violated, "versions-converged"},
	})
}

func TestARecoveryIsWatchedForAsLongAsTheSignatureTook(t *testing.T) {
	f := observed()
	plan := f.plan(t)
	plan.Signature, plan.Remedy = []scenario.Check{ExitCheck{Node: "cp-0", Container: "etcd"}}, []scenario.Step{{Kind: "heal"}}
	if got := WatchAfterRemedy(plan, f.record); got != 43*time.Second {
		t.Errorf("got %s after a trigger of 40s", got)
	}
}
