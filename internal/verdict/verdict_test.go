package verdict

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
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

func TestSettledWithSeveralNodes(t *testing.T) {
	later := booted.Add(time.Hour)
	for _, test := range []struct {
		name   string
		change func(*fixture)
		want   string
	}{
		{"a worker without static pods", func(*fixture) {}, ""},
		{"a standby that is newer than the lease", func(f *fixture) { f.after.Nodes[0].Containers.Value[1].Created = later }, ""},
		{"a holder that is newer than the lease", func(f *fixture) { f.after.Nodes[1].Containers.Value[1].Created = later }, "cp-1 has not renewed"},
		{"a holder that has left", func(f *fixture) { f.after.API.Value.Holders["kube-scheduler"] = "host-10_x" }, "no node"},
		{"a released lease", func(f *fixture) { f.after.API.Value.Holders["kube-scheduler"] = "" }, "no node"},
		{"a worker that is not Ready", func(f *fixture) { delete(f.after.API.Value.Kubelets, "host-3") }, "worker-0 is not Ready"},
		{"a balancer that is down", func(f *fixture) { f.after.Balancer.Error = "EOF" }, "balancer"},
	} {
		f := observed()
		test.change(f)
		if _, err := Settled(*f.after); !says(err, test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
	f := observed()
	f.node().Containers.Value[0].Sandbox = "another"
	if got, err := Settled(*f.after); err != nil || got == f.record.Rest.Value {
		t.Errorf("another sandbox gives %q, %v", got, err)
	}
}

func TestAFaultBesideTheTriggerMustTake(t *testing.T) {
	for want, change := range map[Verdict][]func(*fixture){
		Reproduced: {func(f *fixture) { slices.Reverse(f.record.Steps) }},
		FaultDidNotTake: {
			func(f *fixture) { f.record.Steps = f.record.Steps[1:] },
			func(f *fixture) { f.record.Steps[0].Error = "the line never came" },
		},
	} {
		for i, change := range change {
			plan, f := samplePlan(t), upgraded()
			plan.Fault[0].When = scenario.EtcdCondition{Members: 2}
			hang(f)
			change(f)
			if arm := Judge(plan, f.files(t, evidence.Fault), evidence.Fault); arm.Verdict != want {
				t.Errorf("change %d: got %s (%s), want %s", i, arm.Verdict, arm.Reason, want)
			}
		}
	}
}

func TestARealRunWithoutObserversKeepsItsVerdicts(t *testing.T) {
	const dir = "testdata/states-only"
	text, err := os.ReadFile(dir + "/scenario.yaml")
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse("scenario.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	plan := s.Plans[slices.IndexFunc(s.Plans, func(p scenario.Plan) bool { return p.Case == "as-reported" })]
	then := []string{"api-ready", "etcd-healthy", "no-lost-writes", "versions-converged", "static-pods-current", "stable", "schedulable", "dns-resolves"}
	for name, want := range map[string]Verdict{evidence.Control: Held, evidence.Fault: Reproduced, evidence.Recovery: Held} {
		arm := Judge(plan, os.DirFS(dir), name)
		if arm.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", name, arm.Verdict, arm.Reason, want)
		}
		var checked []string
		for _, check := range arm.Checks {
			if check.Kind == "invariant" || check.Kind == "host" {
				checked = append(checked, check.Name)
			}
		}
		if want == Held && !slices.Equal(checked, then) {
			t.Errorf("%s: checked %v, want %v", name, checked, then)
		}
	}
}
