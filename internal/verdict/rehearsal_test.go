package verdict

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// rehearsed is observed as a rehearsal, with one Service that answers and one that never has.
func rehearsed() *fixture {
	f := observed()
	f.replan = func(p *scenario.Plan) { p.Rehearsal, p.Fault, p.Remedy, p.Signature = true, nil, nil, nil }
	for second := 0.0; second <= 60; second += 2 {
		f.add(second, evidence.FromServices, "cp-0").Services = &evidence.ServiceSample{Answered: []string{"shop/till:80"}, Away: []string{"shop/idle:80"}}
	}
	return f
}

func (f *fixture) set(second float64, node, name, was, now string) {
	f.add(second, evidence.FromSettings, node).Setting = &evidence.SettingChange{Program: "kube-apiserver", Name: name, Was: was, Now: now}
}

func (f *fixture) logs(second float64, container, line string) {
	f.collected = map[string]string{"nodes/cp-0/pods/p/" + container + "/0.log": at(second).Format(time.RFC3339) + " stderr F " + line + "\n"}
}

func (f *fixture) crashes(container string, times int) {
	for i := range times {
		id := strings.Repeat("c", i+1)
		f.add(float64(20+2*i), evidence.FromCRI, "cp-0").Container = &evidence.ContainerChange{ID: id, Name: container, Pod: "kube-system/p"}
		f.add(float64(21+2*i), evidence.FromCRI, "cp-0").Container = &evidence.ContainerChange{ID: id, Name: container, Pod: "kube-system/p", ExitCode: new(1)}
	}
}

func tillAway(e *evidence.Event) {
	e.Services = &evidence.ServiceSample{Away: []string{"shop/idle:80", "shop/till:80"}}
}

func TestARehearsalLeadsWithItsCause(t *testing.T) {
	fail := func(f *fixture) { f.record.Steps[1].Error = "exit status 1" }
	const failed = "step 2, upgrade to v1.34.3 with kubeadm, failed: exit status 1"
	for _, test := range []struct {
		name   string
		change func(*fixture)
		want   Verdict
		reason string
	}{
		{"a sound upgrade", func(*fixture) {}, Held, "the upgrade and"},
		{"kubeadm's own change", func(f *fixture) { f.set(5, "cp-0", "--a", "", "--a=1"); f.set(20, "cp-0", "--b", "--b=1", "") }, Held, "the upgrade and"},
		{"an edit that goes with its Machine", func(f *fixture) { f.set(5, "cp-9", "--a", "", "--a=1") }, Violated, "the Machine of cp-9 was replaced"},
		{"a Service that is away for a while", func(f *fixture) { f.during(20, 30, evidence.FromServices, tillAway) }, Held, "the upgrade and"},
		{"one that stays away", func(f *fixture) { f.during(20, 60, evidence.FromServices, tillAway) }, Violated, "services-answer: failed: the Service shop/till:80"},
		{"Services that were not tried", func(f *fixture) { f.drop(30, 60, evidence.FromServices) }, Environment, "services-answer: not-checked"},
		{"a trigger that is no upgrade", func(f *fixture) {
			replan := f.replan
			f.replan = func(p *scenario.Plan) { replan(p); p.Trigger[0].Action = scenario.EtcdCondition{} }
		}, Held, "every step succeeded"},
		{"a failed step", fail, Violated, failed},
		{"an edit that is lost", func(f *fixture) { f.set(5, "cp-0", "--a", "", "--a=1"); f.set(20, "cp-0", "--a", "--a=1", "") }, Violated, "the upgrade undid"},
		{"one that a rollback puts back", func(f *fixture) {
			fail(f)
			f.set(5, "cp-0", "--a", "", "--a=1")
			f.set(20, "cp-0", "--a", "--a=1", "")
			f.set(40, "cp-0", "--a", "", "--a=1")
		}, Violated, "the upgrade undid"},
		{"a removed flag", func(f *fixture) { fail(f); f.logs(20, "kube-apiserver", "Error: unknown flag: --cloud-provider") },
			Violated, "kube-apiserver on cp-0 does not start in the upgrade to v1.34.3: unknown flag: --cloud-provider"},
		{"such a line from before", func(f *fixture) { fail(f); f.logs(5, "kube-apiserver", "Error: unknown flag: --a") }, Violated, failed},
		{"a crash loop", func(f *fixture) { fail(f); f.crashes("etcd", 3); f.logs(25, "etcd", "panic: no") }, Violated, "etcd on cp-0 does not start"},
		{"one crash", func(f *fixture) { fail(f); f.crashes("etcd", 1); f.logs(21, "etcd", "panic: no") }, Violated, failed},
	} {
		f := rehearsed()
		test.change(f)
		if arm := f.judge(t, evidence.Rehearsal); arm.Verdict != test.want || !strings.HasPrefix(arm.Reason, test.reason) {
			t.Errorf("%s: got %s (%s), want %s (%s)", test.name, arm.Verdict, arm.Reason, test.want, test.reason)
		}
	}
}

func TestImpact(t *testing.T) {
	f := rehearsed()
	f.during(20, 24, evidence.FromServices, tillAway)
	f.during(40, 40, evidence.FromServices, tillAway)
	f.during(0, 12, evidence.FromAPI, func(e *evidence.Event) { e.Error = scenario.Either(e.Node == evidence.Balancer, "EOF", "") })
	f.crashes("etcd", 2)
	for _, node := range []string{"cp-0", "cp-1"} {
		f.set(20, node, "--a", "--a=1", "--a=2")
	}
	f.set(20, "cp-0", "--b", "--b=1", "")
	f.set(30, "cp-0", "--b", "", "--b=1")
	want := []Part{
		{"Downtime", []string{"the API: 2.0 s, at most 2.0 s at a time", "shop/idle:80: not measured, as it did not answer before the upgrade", "shop/till:80: 8.0 s, at most 6.0 s at a time"}},
		{"Containers that started anew (Kubernetes' controllers exit with an error when the API is down)", []string{"kube-system/etcd: 2 starts, 2 exits with an error"}},
		{"Settings that the upgrade changed", []string{"kube-apiserver on cp-0, cp-1: changed --a=1 to --a=2", "kube-apiserver on cp-0: dropped --b=1, and then undid that", "not measured: a new Machine's are not compared with an old one's"}},
		{"Deprecated APIs that were called, by your workloads or by Kubernetes itself", []string{"not checked: no apiserver gave its metrics"}},
	}
	if got := f.judge(t, evidence.Rehearsal).Impact.Parts(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	f.add(30, evidence.FromDeprecated, "cp-0").Deprecated = []evidence.DeprecatedAPI{{Name: "batch/v1beta1/cronjobs", RemovedIn: "1.25"}}
	if got := f.judge(t, evidence.Rehearsal).Impact.Parts()[3].Lines; !reflect.DeepEqual(got, []string{"batch/v1beta1/cronjobs, which 1.25 removes"}) {
		t.Errorf("got %q", got)
	}
}

func TestARehearsalOfOneNodeSaysThatItWasNotDrained(t *testing.T) {
	for workers, want := range []bool{true, false} {
		f := rehearsed()
		f.replan = func(p *scenario.Plan) {
			p.Rehearsal, p.Fault, p.Remedy, p.Signature = true, nil, nil, nil
			p.Cluster = scenario.Cluster{Provider: "kind", Kubernetes: p.Cluster.Kubernetes, ControlPlanes: 1, Workers: workers}
		}
		parts := f.judge(t, evidence.Rehearsal).Impact.Parts()
		if got := parts[len(parts)-1].Title == "Not tested"; got != want {
			t.Errorf("with %d workers, got %q", workers, parts)
		}
	}
}
