package verdict

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
)

func at(second float64) time.Time { return booted.Add(duration(second)) }

// observed is upgraded with three Machines, a worker and a timeline. Its states are from the seconds 0 and 60,
// and its trigger runs from 10 to 50.
func observed() *fixture {
	f := upgraded()
	f.before, f.after = cluster("v1.33.4", "3.5.21"), cluster("v1.34.3", "3.6.5")
	f.before.Time = at(0)
	f.record.Observed, f.provider = true, "capd"
	f.record.Target.Images["kube-proxy"], f.record.Target.Images["coredns"] = "r/kube-proxy:v1.34.3", "r/coredns:v1.34.3"
	trigger := &f.record.Steps[1]
	trigger.Section, trigger.Start, trigger.Seconds = evidence.InTrigger, at(10), 40
	f.record.Rest.Value, _ = Settled(*f.after)
	for second := 0.0; second <= 60; second += 2 {
		f.sample(second)
	}
	for _, node := range f.after.Nodes {
		for _, c := range node.Containers.Value {
			f.add(-100, evidence.FromCRI, node.Name).Container = &evidence.ContainerChange{ID: c.ID, Name: c.Name, Pod: c.Namespace + "/" + c.Pod}
		}
	}
	f.events = append(f.events, put("k", "a", 1, 2, evidence.Acknowledged), get("k", "a", 3, 4))
	f.after.API.Value.Writes["a"], f.after.Workloads = "", []evidence.Workload{{Name: "Deployment/shop"}}
	return f
}

func cluster(kubernetes, etcd string) *evidence.State {
	state := healthy(kubernetes, etcd)
	state.Nodes, state.Balancer = nil, &evidence.Probe[string]{Value: "ok"}
	state.ControlPlane = &evidence.Probe[evidence.ControlPlane]{Value: *machines(kubernetes)}
	api := &state.API.Value
	api.Kubelets, api.Holders = map[string]evidence.Kubelet{}, map[string]string{"kube-scheduler": "host-1_x"}
	for i, name := range []string{"cp-0", "cp-1", "cp-2", "worker-0"} {
		node, addons := healthy(kubernetes, etcd).Nodes[0], []string{"kube-proxy"}
		node.Etcd.Value.Members = []evidence.Member{{Name: "cp-2"}, {Name: "cp-0"}, {Name: "cp-1"}}
		node.Etcd.Value.Hash = &evidence.Probe[evidence.Hash]{Value: evidence.Hash{Revision: 9, CompactRevision: 3, Sum: 77}}
		if name == "worker-0" {
			node, addons = evidence.Node{Worker: true}, append(addons, "coredns")
		}
		node.Name, node.Hostname = name, fmt.Sprint("host-", i)
		for j := range node.Containers.Value {
			c := &node.Containers.Value[j]
			c.ID, c.Pod, c.Sandbox = c.Name+name, c.Name+"-"+node.Hostname, "first"
			api.MirrorHashes["kube-system/"+c.Pod] = c.PodUID
		}
		for _, addon := range addons {
			node.Containers.Value = append(node.Containers.Value, evidence.Container{
				Name: addon, Namespace: "kube-system", Pod: addon + "-abcde", Images: []string{"r/" + addon + ":" + kubernetes},
			})
		}
		api.Kubelets[node.Hostname] = evidence.Kubelet{Ready: true, Version: kubernetes, ControlPlane: !node.Worker}
		state.Nodes = append(state.Nodes, node)
	}
	return state
}

func (f *fixture) sample(second float64) {
	leases := []evidence.Lease{
		{Namespace: "kube-system", Name: "kube-scheduler", Renewed: at(second), DurationSeconds: 15},
		{Namespace: "kube-system", Name: "kube-controller-manager", Renewed: at(second), DurationSeconds: 15},
		{Namespace: "kube-system", Name: "elector", Renewed: at(second), DurationSeconds: 15},
		{Namespace: "kube-node-lease", Name: "gone", Renewed: booted, DurationSeconds: 40},
	}
	for _, node := range f.after.Nodes {
		leases = append(leases, evidence.Lease{Namespace: "kube-node-lease", Name: node.Hostname, Renewed: at(second).Truncate(10 * time.Second), DurationSeconds: 40})
		f.add(second, evidence.FromCPU, node.Name).CPU = &evidence.CPUSample{CPUSeconds: 0.01, WallSeconds: 0.02}
	}
	f.add(second, evidence.FromLeases, "").Leases = leases
	f.add(second, evidence.FromMachines, "").ControlPlane = machines("v1.34.3")
	f.add(second, evidence.FromHost, "").Host = &evidence.HostSample{Seconds: 2, IOPressure: new(0.1)}
	for _, name := range []string{"cp-0", "cp-1", evidence.Balancer} {
		f.add(second, evidence.FromAPI, name).API = &evidence.APISample{}
	}
	for _, name := range []string{"cp-0", "cp-1"} {
		f.add(second, evidence.FromEtcd, name).Etcd = &evidence.EtcdSample{Leader: "cp-0", Syncs: uint64(100 + second), SyncSeconds: 50 + second/200}
	}
}

func (f *fixture) add(second float64, source, node string) *evidence.Event {
	f.events = append(f.events, evidence.Event{Time: at(second), Source: source, Node: node})
	return &f.events[len(f.events)-1]
}

// during changes the events of a source from one second to another.
func (f *fixture) during(from, to float64, source string, change func(*evidence.Event)) {
	for i, e := range f.events {
		if e.Source == source && (window{at(from), at(to)}).has(e.Time) {
			change(&f.events[i])
		}
	}
}

func (f *fixture) drop(from, to float64, source string) {
	f.events = slices.DeleteFunc(f.events, func(e evidence.Event) bool {
		return e.Source == source && (window{at(from), at(to)}).has(e.Time)
	})
}

func (f *fixture) fail(from, to float64, source string) {
	f.during(from, to, source, func(e *evidence.Event) { e.Error, e.Etcd, e.Leases = "timed out", nil, nil })
}

// freeze keeps a lease from advancing after one second, up to another.
func (f *fixture) freeze(from, to float64, name string) {
	f.during(from, to, evidence.FromLeases, func(e *evidence.Event) {
		for i := range e.Leases {
			if e.Leases[i].Name == name {
				e.Leases[i].Renewed = at(from)
			}
		}
	})
}

func (f *fixture) dropLease(name string) {
	f.during(0, 60, evidence.FromLeases, func(e *evidence.Event) {
		e.Leases = slices.DeleteFunc(e.Leases, func(l evidence.Lease) bool { return l.Name == name })
	})
}

func (f *fixture) exit(second float64, name, pod string, code int) {
	f.add(second, evidence.FromCRI, "cp-0").Container = &evidence.ContainerChange{ID: "c", Name: name, Pod: "kube-system/" + pod, Sandbox: "first", ExitCode: &code}
}

func (f *fixture) sandbox(second float64, id, pod string, ready bool) {
	f.add(second, evidence.FromCRI, "cp-0").Sandbox = &evidence.SandboxChange{ID: id, Pod: "kube-system/" + pod, Ready: ready}
}

func put(key, value string, call, end int, outcome evidence.Outcome) evidence.Event {
	return evidence.Event{Time: at(float64(end)), Source: evidence.FromWorkload, Operation: &evidence.Operation{
		Write: true, Key: key, Value: value, Outcome: outcome, Call: int64(call), Return: int64(end),
	}}
}

func get(key, value string, call, end int) evidence.Event {
	e := put(key, value, call, end, evidence.Acknowledged)
	e.Operation.Write = false
	return e
}

func seedRapid(t *testing.T) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}
