package verdict

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func machines(version string) *evidence.ControlPlane {
	plane := &evidence.ControlPlane{Pool: evidence.Pool{Version: version, Replicas: 3, Current: 3, Ready: 3}}
	for _, name := range []string{"cp-0", "cp-1", "cp-2"} {
		plane.Machines = append(plane.Machines, evidence.Machine{Name: name, Version: version, Phase: "Running"})
	}
	return plane
}

func (f *fixture) plane() *evidence.ControlPlane { return &f.after.ControlPlane.Value }

func (f *fixture) deleting(from, to float64, machine int) {
	f.during(from, to, evidence.FromMachines, func(e *evidence.Event) { e.ControlPlane.Machines[machine].Deleting = true })
}

func TestKindHasNoMachinesToJudge(t *testing.T) {
	f := observed()
	f.provider, f.after.ControlPlane = "kind", nil
	if arm := f.judge(t, evidence.Recovery); arm.Verdict != Held || named(arm, scenario.MachinesConverged).Name != "" {
		t.Errorf("got %+v", arm)
	}
}

func TestMachinesSignature(t *testing.T) {
	three := MachinesCheck{Count: 3, For: 20 * time.Second}
	testSignatures(t, []signatureTest{
		{"standing still", three, func(f *fixture) { f.deleting(10, 28, 0) }, Matched, "all 11 samples"},
		{"another count", MachinesCheck{Count: 4, For: three.For}, nil, Absent, "the Machines were cp-0"},
		{"one is going", three, func(f *fixture) { f.deleting(50, 50, 0) }, Absent, "0s before"},
		{"one was replaced", three, func(f *fixture) {
			f.during(40, 60, evidence.FromMachines, func(e *evidence.Event) { e.ControlPlane.Machines[0].Name = "cp-3" })
		}, Absent, "cp-3"},
		{"unwatched", three, func(f *fixture) { f.drop(32, 48, evidence.FromMachines) }, NotChecked, "gap"},
	})
}

func TestDeletingSignature(t *testing.T) {
	stuck := DeletingCheck{Node: "cp-1", For: 20 * time.Second}
	testSignatures(t, []signatureTest{
		{"long enough", stuck, func(f *fixture) { f.deleting(12, 32, 1) }, Matched, "for 20s"},
		{"too short", stuck, func(f *fixture) { f.deleting(12, 30, 1) }, Absent, "for 18s"},
		{"mostly after the trigger", stuck, func(f *fixture) { f.deleting(36, 60, 1) }, Absent, "for 14s"},
		{"another Machine", stuck, func(f *fixture) { f.deleting(10, 50, 0) }, Absent, "not being deleted"},
		{"unwatched", stuck, func(f *fixture) { f.drop(0, 60, evidence.FromMachines) }, NotChecked, "not sampled"},
	})
}

func TestGoroutineSignature(t *testing.T) {
	const file = "managers/kcp.goroutines"
	part := GoroutineCheck{Manager: "kcp", Matches: regexp.MustCompile(`etcd\.MoveLeader`)}
	with := func(dump string) func(*fixture) { return func(f *fixture) { f.collected[file] = dump } }
	testSignatures(t, []signatureTest{
		{"in a stack", part, with("goroutine 1 [running]:\nmain.main()\n\ngoroutine 7 [select, 2 minutes]:\netcd.MoveLeader()\n"), Matched, "2 minutes]: etcd.MoveLeader() fault/" + file + ":5"},
		{"only as a parent", part, with("goroutine 7 [select]:\nmain.wait()\ncreated by etcd.MoveLeader in goroutine 1\n"), Absent, "none of 1"},
		{"no dump", part, nil, NotChecked, file},
		{"an empty dump", part, with(""), NotChecked, "no goroutine"},
		{"half a dump", part, func(f *fixture) {
			with("goroutine 1 [running]:\n")(f)
			f.record.Uncollected = []string{file + ": EOF"}
		}, NotChecked, "EOF"},
	})
}

func TestARoleInASignatureIsItsLastHolder(t *testing.T) {
	deleting := DeletingCheck{Node: scenario.DeletingMachine, For: 10 * time.Second}
	leader := EtcdCheck{Node: scenario.EtcdLeader, For: 10 * time.Second}
	testSignatures(t, []signatureTest{
		{"the last to be deleted", deleting, func(f *fixture) { f.deleting(10, 12, 0); f.deleting(20, 30, 1); f.deleting(52, 60, 2) }, Matched, "the deleting-machine was cp-1"},
		{"nobody", deleting, nil, Absent, "no node was the deleting-machine"},
		{"unwatched", deleting, func(f *fixture) { f.drop(0, 60, evidence.FromMachines) }, NotChecked, "no sample"},
		{"the newest", DeletingCheck{Node: scenario.NewestMachine, For: time.Second}, nil, Absent, "the newest-machine was cp-2"},
		{"the leader", leader, func(f *fixture) {
			f.during(30, 50, evidence.FromEtcd, func(e *evidence.Event) { e.Etcd.Leader = "cp-1" })
		}, Matched, "the etcd-leader was cp-1"},
	})
}

func TestConditionSignature(t *testing.T) {
	draining := ConditionCheck{scenario.StatusCondition{Node: "cp-1", Type: "Deleting", Status: "True", Matches: regexp.MustCompile(`^\* Pod a`)}, 20 * time.Second}
	ofKCP := ConditionCheck{scenario.StatusCondition{Type: "Deleting", Status: "True"}, draining.For}
	stuck := evidence.Condition{Type: "Deleting", Status: "True", Message: "Drain not completed yet:\n* Pod a: refused"}
	with := func(node string, changes map[float64]evidence.Condition) func(*fixture) {
		return func(f *fixture) {
			for second, c := range changes {
				f.add(second, evidence.FromConditions, node).Condition = &c
			}
		}
	}
	type at = map[float64]evidence.Condition
	testSignatures(t, []signatureTest{
		{"since before the trigger", draining, with("cp-1", at{1: stuck, 55: {Type: "Deleting"}}), Matched, "all 11"},
		{"too late", draining, with("cp-1", at{33: stuck}), Absent, "no such condition"},
		{"taken away", draining, with("cp-1", at{1: stuck, 45: {Type: "Deleting"}}), Absent, "no such condition"},
		{"another message", draining, with("cp-1", at{1: stuck, 45: {Type: "Deleting", Status: "True", Message: "waiting"}}), Absent, `"waiting"`},
		{"another Machine's", draining, with("cp-0", at{1: stuck}), Absent, "no such condition"},
		{"a Machine that has gone", draining, func(f *fixture) {
			with("cp-1", at{1: stuck})(f)
			f.during(46, 60, evidence.FromMachines, func(e *evidence.Event) { e.ControlPlane.Machines[1].Name = "cp-3" })
		}, Absent, "had no Machine"},
		{"unwatched", draining, func(f *fixture) { with("cp-1", at{1: stuck})(f); f.drop(32, 48, evidence.FromMachines) }, NotChecked, "gap"},
		{"KCP's", ofKCP, with("", at{1: stuck}), Matched, ""},
		{"the MachineDeployment's", ofKCP, with("", at{1: {Type: "Deleting", Status: "True", OfWorkers: true}}), Absent, "no such condition"},
	})
}

func TestWorkersHaveToConvergeToo(t *testing.T) {
	f := observed()
	f.plane().Workers = &evidence.Pool{Version: "v1.34.3", Replicas: 1, Current: 1, Ready: 1, Machines: []evidence.Machine{{Name: "worker-0", Version: "v1.33.4", Phase: "Running"}}}
	if check := named(f.judge(t, evidence.Recovery), scenario.MachinesConverged); check.Status != Failed || !strings.Contains(check.Detail, "worker-0") {
		t.Errorf("got %+v", check)
	}
}

func selfHosted(f *fixture) {
	replan := f.replan
	f.replan = func(p *scenario.Plan) {
		replan(p)
		p.Cluster.SelfHosted, p.Cluster.ControlPlanes = true, 3
	}
}

func TestTheManagersOfASelfHostedClusterLogOnAnyNode(t *testing.T) {
	lost := LogCheck{Log: scenario.Log{Node: "management", Container: "core"}, Matches: regexp.MustCompile("election lost")}
	never := LogCheck{lost.Log, lost.Matches, true}
	with := func(lines ...string) func(*fixture) {
		return func(f *fixture) {
			selfHosted(f)
			for i, line := range lines {
				f.collected[fmt.Sprintf("nodes/cp-%d/pods/p/core/0.log", i)] = at(20).Format(time.RFC3339) + " stderr F " + line + "\n"
			}
		}
	}
	testSignatures(t, []signatureTest{
		{"on the second", lost, with("quiet", "leader election lost"), Matched, "nodes/cp-1"},
		{"on none", lost, with("quiet", "quiet"), Absent, "none of"},
		{"never, but on the second", never, with("quiet", "leader election lost"), Absent, "nodes/cp-1"},
		{"never", never, with("quiet", "quiet"), Matched, "none of"},
		{"never, with no log", never, with(), NotChecked, "no node"},
	})
}

func TestTheLeaseOfAnyManager(t *testing.T) {
	with := func(stuck string) func(*fixture) {
		return func(f *fixture) {
			f.during(0, 60, evidence.FromLeases, func(e *evidence.Event) {
				for _, manager := range release.Managers() {
					lease := managerLease(manager)
					e.Leases = append(e.Leases, evidence.Lease{Namespace: lease.namespace, Name: lease.name, Renewed: scenario.Either(manager == stuck, at(0), e.Time)})
				}
			})
		}
	}
	some := LeaseCheck{Manager: anyManager, For: 20 * time.Second}
	testSignatures(t, []signatureTest{
		{"one is stuck", some, with("kcp"), Matched, "the manager kcp"},
		{"none is", some, with(""), Absent, "renewed it"},
		{"another is", LeaseCheck{Manager: "core", For: some.For}, with("kcp"), Absent, "renewed it"},
	})
}
