package verdict

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
	"github.com/relapse/relapse/internal/scenario"
)

func TestVerdicts(t *testing.T) {
	for _, test := range []struct {
		name, arm string
		change    func(*fixture)
		want      Verdict
		reason    string
	}{
		{"the incident", evidence.Fault, hang, Reproduced, "every part"},
		{"a harmless fault", evidence.Fault, func(*fixture) {}, NotReproduced, "trigger succeeded"},
		{"another error", evidence.Fault, func(f *fixture) { hang(f); f.log = "preflight failed\n" }, FailedDifferently, "exit status 1"},
		{"the line, but the new etcd", evidence.Fault, func(f *fixture) { hang(f); f.after = upgraded().after }, FailedDifferently, "exit status 1"},
		{"the line, but no etcd", evidence.Fault, func(f *fixture) { hang(f); f.node().Containers.Value = nil }, FailedDifferently, "exit status 1"},
		{"the line, but exit 0", evidence.Fault, func(f *fixture) { hang(f); f.record.Steps[1].Error = "" }, FailedDifferently, "versions-converged"},
		{"an unconfirmed fault", evidence.Fault, func(f *fixture) { hang(f); f.record.Steps[0].Confirmation.Error = "differs" }, FaultDidNotTake, "differs"},
		{"a fault that never ran", evidence.Fault, func(f *fixture) { hang(f); f.record.Steps = f.record.Steps[1:] }, FaultDidNotTake, "did not run"},
		{"a full disk", evidence.Fault, func(f *fixture) { hang(f); f.record.Environment = "disk is full" }, Environment, "disk is full"},
		{"a clean control", evidence.Control, func(*fixture) {}, Held, "invariants hold"},
		{"the incident without the fault", evidence.Control, hang, Violated, "without the fault"},
		{"a signature that could not be looked for", evidence.Control, func(f *fixture) { hang(f); f.before = nil }, Environment, "not-checked"},
		{"a probe that failed", evidence.Fault, func(f *fixture) { hang(f); f.node().Containers.Error = "no" }, Environment, "not-checked"},
		{"an etcd caught between crashes", evidence.Fault, func(f *fixture) { hang(f); f.node().Containers.Value[0].Created = f.after.Time }, FailedDifferently, "exit status 1"},
		{"harm beside a probe that failed", evidence.Recovery, func(f *fixture) { f.record.Writes = nil; f.node().DNS.Error = "no" }, Violated, "dns-resolves"},
		{"a cure", evidence.Recovery, func(*fixture) {}, Held, "invariants hold"},
		{"a failed remedy", evidence.Recovery, func(f *fixture) { f.record.Steps[2].Error = "no" }, Violated, "step 3"},
		{"a remedy that only exits with 0", evidence.Recovery, func(f *fixture) { f.after = f.before }, Violated, "versions-converged"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := upgraded()
			test.change(f)
			arm := Judge(samplePlan(t), f.files(t, test.arm), test.arm)
			if arm.Verdict != test.want || !strings.Contains(arm.Reason, test.reason) {
				t.Errorf("got %s (%s), want %s (%s)", arm.Verdict, arm.Reason, test.want, test.reason)
			}
		})
	}
}

func TestEveryInvariantCanFail(t *testing.T) {
	breaks := map[string][]func(*fixture){
		scenario.APIReady: {func(f *fixture) { f.node().APIServer.Error = "500" }},
		scenario.EtcdHealthy: {
			func(f *fixture) { f.node().Etcd.Error = "refused" },
			func(f *fixture) { f.node().Etcd.Value.Leader = "" },
			func(f *fixture) { f.node().Etcd.Value.Errors = []string{"alarm:NOSPACE"} },
			func(f *fixture) { f.node().Etcd.Value.Learner = true },
		},
		scenario.NoLostWrites: {
			func(f *fixture) { f.after.API.Value.Writes = nil },
			func(f *fixture) { f.after.API.Value.Writes["key"] = "older" },
		},
		scenario.VersionsConverged: {
			func(f *fixture) { f.node().APIServer.Value = "v1.34.30" },
			func(f *fixture) { f.after.API.Value.Kubelets = f.before.API.Value.Kubelets },
			func(f *fixture) { f.node().Containers = f.before.Nodes[0].Containers },
			func(f *fixture) { f.node().Etcd.Value.Version = "3.5.21" },
		},
		scenario.StaticPodsCurrent: {
			func(f *fixture) { f.node().Manifests.Value.Pods[0].Shadowed = []manifests.Definition{{File: "a"}} },
			func(f *fixture) { f.node().Manifests = f.before.Nodes[0].Manifests },
			func(f *fixture) { f.node().Manifests.Value.Pods = nil },
		},
		scenario.Stable: {
			func(f *fixture) { f.record.Rest.Error = "never quiet" },
			func(f *fixture) { f.node().Containers.Value[0].ID = "restarted" },
		},
		scenario.Schedulable: {func(f *fixture) { f.record.Deployment.Error = "timed out" }},
		scenario.DNSResolves: {func(f *fixture) { f.node().DNS.Error = "no address" }},
	}
	for _, name := range scenario.Invariants() {
		if len(breaks[name]) == 0 {
			t.Errorf("nothing makes %s fail", name)
		}
		for i, change := range breaks[name] {
			f := upgraded()
			change(f)
			arm := Judge(samplePlan(t), f.files(t, evidence.Recovery), evidence.Recovery)
			failed := slices.ContainsFunc(arm.Checks, func(c Check) bool { return c.Name == name && c.Status == Failed })
			if !failed || arm.Verdict != Violated {
				t.Errorf("%s, change %d: got %s with %v", name, i, arm.Verdict, arm.Checks)
			}
		}
	}
}

func TestMissingEvidenceNeverPasses(t *testing.T) {
	f := upgraded()
	hang(f)
	whole := f.files(t, evidence.Fault)
	for name := range whole {
		files := maps.Clone(whole)
		delete(files, name)
		if arm := Judge(samplePlan(t), files, evidence.Fault); arm.Verdict == Reproduced || arm.Verdict == NotReproduced {
			t.Errorf("without %s: got %s", name, arm.Verdict)
		}
	}
	for name, change := range map[string]func(*fixture){
		"state":      func(f *fixture) { f.after = nil },
		"writes":     func(f *fixture) { f.record.Writes = nil },
		"API":        func(f *fixture) { f.after.API.Error = "down" },
		"deployment": func(f *fixture) { f.record.Deployment = nil },
	} {
		f := upgraded()
		change(f)
		if arm := Judge(samplePlan(t), f.files(t, evidence.Recovery), evidence.Recovery); arm.Verdict != Environment || !strings.Contains(arm.Reason, "not-checked") {
			t.Errorf("without %s: got %s (%s)", name, arm.Verdict, arm.Reason)
		}
	}
}

func TestAWaiverShowsItsReason(t *testing.T) {
	plan, f := samplePlan(t), upgraded()
	plan.Waived = map[string]string{scenario.DNSResolves: "no DNS here"}
	f.node().DNS.Error = "no address"
	arm := Judge(plan, f.files(t, evidence.Recovery), evidence.Recovery)
	if last := arm.Checks[len(arm.Checks)-1]; arm.Verdict != Held || last.Status != Waived || last.Detail != "no DNS here" {
		t.Errorf("got %s with %v", arm.Verdict, last)
	}
}

func TestSignaturePointsAtItsLineOrTheNearest(t *testing.T) {
	f := upgraded()
	hang(f)
	if got := Judge(samplePlan(t), f.files(t, evidence.Fault), evidence.Fault).Checks[1].Evidence; got != "fault/steps/upgrade.log:2" {
		t.Errorf("got %s", got)
	}
	f.log = "etcd is up\nhash for component kube-apiserver did not change\nbye\n"
	want := []string{"2: hash for component kube-apiserver did not change", "1: etcd is up"}
	if got := Judge(samplePlan(t), f.files(t, evidence.Fault), evidence.Fault).Checks[1].Nearest; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASkippedRecoveryIsExpectedOnlyWithNothingToCure(t *testing.T) {
	plan, skipped := samplePlan(t), Arm{Name: evidence.Recovery, Verdict: Skipped}
	if AsExpected(plan, skipped) {
		t.Error("a remedy that never ran counts as expected")
	}
	plan.Expect = string(NotReproduced)
	if !AsExpected(plan, skipped) || AsExpected(plan, Arm{Name: evidence.Fault, Verdict: Reproduced}) {
		t.Error("a fixed release should skip its recovery and not reproduce")
	}
}

func TestSettled(t *testing.T) {
	calm, err := Settled(*upgraded().after)
	if err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*fixture){
		"not ready":   func(f *fixture) { f.node().APIServer.Error = "500" },
		"not Ready":   func(f *fixture) { f.after.API.Value.Kubelets = nil },
		"not running": func(f *fixture) { f.node().Containers.Value = f.node().Containers.Value[1:] },
		"mirror pod":  func(f *fixture) { f.node().Containers.Value[0].PodUID = "new" },
		"lease":       func(f *fixture) { f.node().Containers.Value[1].Created = booted.AddDate(0, 0, 1) },
	} {
		f := upgraded()
		change(f)
		if _, err := Settled(*f.after); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	f := upgraded()
	f.node().Containers.Value[0].ID = "restarted"
	if got, err := Settled(*f.after); err != nil || got == calm {
		t.Errorf("a restart gives %q, %v", got, err)
	}
}
