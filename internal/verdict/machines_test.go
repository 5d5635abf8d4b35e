package verdict

import (
	"regexp"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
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
