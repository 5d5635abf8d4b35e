package verdict

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
	"github.com/relapse/relapse/internal/scenario"
)

type changes map[string][]func(*fixture)

func (c changes) give(t *testing.T, status Status, verdict Verdict) {
	t.Helper()
	for name, list := range c {
		for i, change := range list {
			f := observed()
			change(f)
			if arm := f.judge(t, evidence.Recovery); named(arm, name).Status != status || arm.Verdict != verdict {
				t.Errorf("%s, change %d: got %s (%s) with %v", name, i, arm.Verdict, arm.Reason, named(arm, name))
			}
		}
	}
}

func (f *fixture) hash(node int) *evidence.Probe[evidence.Hash] {
	return f.after.Nodes[node].Etcd.Value.Hash
}

func (f *fixture) worker() *evidence.Node { return &f.after.Nodes[3] }

func TestEveryInvariantCanFail(t *testing.T) {
	breaks := changes{
		scenario.APIReady: {
			func(f *fixture) { f.after.Nodes[2].APIServer.Error = "500" },
			func(f *fixture) { f.after.Balancer.Error = "EOF" },
		},
		scenario.EtcdHealthy: {
			func(f *fixture) { f.node().Etcd.Error = "refused" },
			func(f *fixture) { f.node().Etcd.Value.Leader = "" },
			func(f *fixture) { f.after.Nodes[2].Etcd.Value.Leader = "8" },
			func(f *fixture) { f.node().Etcd.Value.Errors = []string{"alarm:NOSPACE"} },
			func(f *fixture) { f.node().Etcd.Value.Learner = true },
			func(f *fixture) { f.node().Etcd.Value.Members[0].Learner = true },
		},
		scenario.EtcdMembership: {
			func(f *fixture) { f.after.Nodes[1].Etcd.Value.Members[0].Name = "8e9e05c52164694d" },
			func(f *fixture) { f.node().Etcd.Value.Members = f.node().Etcd.Value.Members[1:] },
			func(f *fixture) { f.after.API.Value.Kubelets["gone"] = evidence.Kubelet{ControlPlane: true} },
			func(f *fixture) { delete(f.after.API.Value.Kubelets, "host-2") },
			func(f *fixture) { f.plane().Machines[1].Name = "cp-7" },
		},
		scenario.EtcdConsistent: {
			func(f *fixture) { f.hash(2).Value.Sum++ },
			func(f *fixture) { f.hash(0).Value.Revision++; f.hash(2).Value.Sum++ },
		},
		scenario.NoLostWrites: {
			func(f *fixture) { f.after.API.Value.Writes = nil },
			func(f *fixture) { f.after.API.Value.Writes["key"] = "older" },
			func(f *fixture) { delete(f.after.API.Value.Writes, "a") },
			func(f *fixture) { f.earlier = append(f.earlier, put("old", "b", 1, 2, evidence.Acknowledged)) },
		},
		scenario.Linearizable: {
			func(f *fixture) { f.events = append(f.events, get("k", "", 5, 6)) },
			func(f *fixture) { f.earlier = append(f.earlier, get("old", "invented", 1, 2)) },
			func(f *fixture) { f.events = append(f.events, append(tangle("a-tangle", 30), get("k", "", 5, 6))...) },
		},
		scenario.VersionsConverged: {
			func(f *fixture) { f.node().APIServer.Value = "v1.34.30" },
			func(f *fixture) { f.after.API.Value.Kubelets["host-3"] = f.before.API.Value.Kubelets["host-3"] },
			func(f *fixture) { f.after.Nodes[2].Containers = f.before.Nodes[2].Containers },
			func(f *fixture) { f.node().Etcd.Value.Version = "3.5.21" },
			func(f *fixture) { f.worker().Containers.Value = f.worker().Containers.Value[1:] },
			func(f *fixture) { f.worker().Containers.Value = f.worker().Containers.Value[:1] },
			func(f *fixture) {
				f.node().Containers.Value = append(f.node().Containers.Value, f.before.Nodes[3].Running("coredns")...)
			},
			func(f *fixture) { f.record.Target.APIServer = "v1.34.1" },
			func(f *fixture) { f.record.Target.Kubelet = "v1.34.1" },
		},
		scenario.StaticPodsCurrent: {
			func(f *fixture) { f.node().Manifests.Value.Pods[0].Shadowed = []manifests.Definition{{File: "a"}} },
			func(f *fixture) { f.node().Manifests = f.before.Nodes[0].Manifests },
			func(f *fixture) { f.node().Manifests.Value.Pods = nil },
		},
		scenario.Stable: {
			func(f *fixture) { f.record.Rest.Error = "never quiet" },
			func(f *fixture) { f.node().Containers.Value[0].ID = "restarted" },
			func(f *fixture) { f.exit(51, "etcd", "etcd-host-0", 0) },
			func(f *fixture) { f.sandbox(59, "second", "etcd-host-0", true) },
		},
		scenario.LeadersRenewing: {
			func(f *fixture) { f.freeze(44, 60, "kube-scheduler") },
			func(f *fixture) { f.freeze(44, 60, "elector") },
			func(f *fixture) { f.freeze(10, 60, "host-3") },
			func(f *fixture) { f.freeze(30, 60, "kube-scheduler"); f.fail(22, 56, evidence.FromLeases) },
			func(f *fixture) { f.dropLease("kube-controller-manager") },
			func(f *fixture) { f.dropLease("host-3") },
		},
		scenario.Schedulable: {func(f *fixture) { f.record.Deployment.Error = "timed out" }},
		scenario.DNSResolves: {func(f *fixture) { f.node().DNS.Error = "no address" }},
		scenario.MachinesConverged: {
			func(f *fixture) { f.plane().Replicas = 5 },
			func(f *fixture) { f.plane().Current = 2 },
			func(f *fixture) { f.plane().Ready = 2 },
			func(f *fixture) { f.plane().Stale = true },
			func(f *fixture) { f.plane().Machines[0].Version = "v1.33.4" },
			func(f *fixture) { f.plane().Machines[0].Phase = "Provisioning" },
			func(f *fixture) { f.plane().Machines[0].Deleting = true },
			func(f *fixture) { f.deleting(20, 30, 0); f.deleting(30, 40, 1) },
		},
		scenario.WorkloadsReady: {func(f *fixture) { f.after.Workloads[0].Unready = "0/1" }},
	}
	arm := observed().judge(t, evidence.Recovery)
	for _, name := range scenario.Invariants() {
		// TestARehearsalLeadsWithItsCause makes those pass and fail.
		if name == scenario.ServicesAnswer || name == scenario.EditsKept {
			continue
		}
		if len(breaks[name]) == 0 {
			t.Errorf("nothing makes %s fail", name)
		}
		if check := named(arm, name); check.Status != Passed {
			t.Errorf("%s, unbroken: got %v", name, check)
		}
	}
	breaks.give(t, Failed, Violated)
}

func TestWhatAnInvariantAllows(t *testing.T) {
	changes{
		scenario.NoLostWrites: {func(f *fixture) {
			f.events = append(f.events, put("k", "b", 5, 6, evidence.Unknown), put("k", "c", 7, 8, evidence.Refused), put("k", "d", 59, 61, evidence.Acknowledged))
		}},
		scenario.VersionsConverged: {func(f *fixture) {
			f.record.Target.Kubernetes, f.record.Target.APIServer, f.record.Target.Kubelet = "v1.34.1", "v1.34.3", "v1.34.3"
		}},
		scenario.MachinesConverged: {func(f *fixture) { f.deleting(20, 28, 0); f.deleting(30, 40, 1) }},
		scenario.Stable: {
			func(f *fixture) { f.exit(49, "etcd", "etcd-host-0", 1); f.exit(61, "etcd", "etcd-host-0", 1) },
			func(f *fixture) { f.exit(55, "coredns", "coredns-abcde", 1); f.sandbox(56, "s", "coredns-abcde", true) },
		},
		scenario.LeadersRenewing: {
			func(f *fixture) { f.freeze(46, 60, "kube-scheduler") },
			func(f *fixture) { f.fail(22, 58, evidence.FromLeases) },
			func(f *fixture) {
				f.dropLease("kube-scheduler")
				f.replan = func(plan *scenario.Plan) { plan.Cluster.NoLeaderElection = true }
			},
		},
	}.give(t, Passed, Held)
}

func TestAnInvariantWithoutItsEvidenceIsNotChecked(t *testing.T) {
	changes{
		scenario.APIReady:       {func(f *fixture) { f.after.Nodes = f.after.Nodes[3:] }},
		scenario.EtcdMembership: {func(f *fixture) { f.node().Etcd.Value.Members = nil }, func(f *fixture) { f.after.API.Error = "down" }},
		scenario.EtcdConsistent: {
			func(f *fixture) { f.node().Etcd.Value.Hash = nil },
			func(f *fixture) { f.hash(1).Error = "compacted" },
			func(f *fixture) { f.hash(1).Value.Revision++; f.hash(1).Value.Sum++ },
			func(f *fixture) { f.hash(1).Value.CompactRevision++; f.hash(1).Value.Sum++ },
		},
		scenario.Linearizable: {
			func(f *fixture) { f.drop(0, 60, evidence.FromWorkload) },
			func(f *fixture) { f.drop(3, 60, evidence.FromWorkload) },
		},
		scenario.MachinesConverged: {
			func(f *fixture) { f.after.ControlPlane = nil },
			func(f *fixture) { f.after.ControlPlane.Error = "down" },
			func(f *fixture) { f.drop(0, 60, evidence.FromMachines) },
		},
		scenario.Stable: {func(f *fixture) { f.record.Rest = nil }, func(f *fixture) { f.drop(-100, 60, evidence.FromCRI) }},
		scenario.LeadersRenewing: {
			func(f *fixture) { f.fail(52, 60, evidence.FromLeases) },
			func(f *fixture) { f.drop(0, 48, evidence.FromLeases); f.freeze(0, 60, "kube-scheduler") },
		},
	}.give(t, NotChecked, Environment)
	changes{
		scenario.Linearizable: {func(f *fixture) { f.events = append(f.events, tangle("tangle", 30)...) }},
	}.give(t, Unknown, Environment)
}

func TestRecoveryNeedsTheFaultArmsTimeline(t *testing.T) {
	files := observed().files(t, evidence.Recovery)
	delete(files, "fault/timeline.jsonl")
	arm := Judge(samplePlan(t), files, evidence.Recovery)
	for _, name := range []string{scenario.NoLostWrites, scenario.Linearizable} {
		if check := named(arm, name); check.Status != NotChecked {
			t.Errorf("got %v", check)
		}
	}
}

func TestLostWritesAreCountedAndTheFirstIsShown(t *testing.T) {
	f := observed()
	f.earlier = []evidence.Event{get("old", "", 1, 2), put("old", "b", 3, 4, evidence.Acknowledged), put("old", "c", 5, 6, evidence.Acknowledged)}
	check := named(f.judge(t, evidence.Recovery), scenario.NoLostWrites)
	if !strings.Contains(check.Detail, "lost 2 of 4") || check.Evidence != "fault/timeline.jsonl:2" {
		t.Errorf("got %v at %s", check, check.Evidence)
	}
}

func TestOnlyATimelinesLastLineMayBeTorn(t *testing.T) {
	f := observed()
	for tail, want := range map[string]string{
		`{"time":"2030-01`:        "invariants hold",
		`{"time":"2030-01` + "\n": fmt.Sprintf("control/timeline.jsonl:%d", len(f.events)+1),
	} {
		files := f.files(t, evidence.Control)
		timeline := files["control/timeline.jsonl"]
		timeline.Data = append(timeline.Data, tail...)
		if arm := Judge(samplePlan(t), files, evidence.Control); !strings.Contains(arm.Reason, want) {
			t.Errorf("%q: got %s (%s)", tail, arm.Verdict, arm.Reason)
		}
	}
}

func TestConvergedWaitsOnlyForWhatCanMend(t *testing.T) {
	for _, test := range []struct {
		name   string
		change func(*fixture)
		want   string
	}{
		{"a healthy cluster", func(*fixture) {}, ""},
		{"no state", func(f *fixture) { f.after = nil }, "could not look"},
		{"hashes at two revisions", func(f *fixture) { f.hash(1).Value.Revision++ }, scenario.EtcdConsistent},
		{"a missing write", func(f *fixture) { delete(f.after.API.Value.Writes, "a") }, scenario.NoLostWrites},
		{"a stuck lease", func(f *fixture) { f.freeze(0, 60, "elector") }, scenario.LeadersRenewing},
		{"a recent exit", func(f *fixture) { f.exit(55, "etcd", "etcd-host-0", 1) }, scenario.Stable},
		{"a stale mirror pod", func(f *fixture) { f.node().Containers.Value[0].PodUID = "new" }, scenario.Stable},
		{"a Machine that is not ready", func(f *fixture) { f.plane().Ready = 2 }, scenario.MachinesConverged},
		{"a stale read", func(f *fixture) { f.events = append(f.events, get("k", "", 5, 6)) }, ""},
		{"no rest and no Deployment", func(f *fixture) { f.record.Rest.Error, f.record.Deployment = "never quiet", nil }, ""},
		{"a restart since the rest", func(f *fixture) { f.record.Rest.Value = "others" }, ""},
		{"no observers", func(f *fixture) { f.record.Observed, f.node().Etcd.Value.Hash = false, nil }, ""},
		{"a waiver", func(f *fixture) {
			f.node().DNS.Error = "no address"
			f.replan = func(plan *scenario.Plan) { plan.Waived = map[string]string{scenario.DNSResolves: "none here"} }
		}, ""},
	} {
		f := observed()
		test.change(f)
		if err := Converged(f.plan(t), f.files(t, evidence.Recovery), evidence.Recovery); !says(err, test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}
