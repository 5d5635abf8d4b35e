package verdict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
	"github.com/relapse/relapse/internal/scenario"
)

const planText = `
apiVersion: relapse/v1
kind: Scenario
name: sample
summary: A sample.
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3}
fault:
  - copyFile: {node: cp-0, from: /a, to: /b}
trigger:
  - {id: upgrade, kubeadmUpgrade: {}}
signature:
  - step: {id: upgrade, fails: true, output: 'hash for component etcd'}
  - runningImage: {node: cp-0, container: etcd, unchanged: true}
remedy:
  - kubeadmUpgrade: {}
`

func samplePlan(t *testing.T) scenario.Plan {
	t.Helper()
	s, err := scenario.Parse("sample.yaml", []byte(planText))
	if err != nil {
		t.Fatal(err)
	}
	return s.Plans[0]
}

// fixture is made-up evidence for one arm.
type fixture struct {
	record        evidence.Record
	before, after *evidence.State
	log           string
	// events is the arm's timeline, and earlier that of the fault arm before a recovery.
	events, earlier []evidence.Event
	// collected maps the arm's other files to their content.
	collected map[string]string
	// provider replaces the sample's, unless it is empty.
	provider string
	// replan changes the sample's plan.
	replan func(*scenario.Plan)
}

var booted = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func healthy(kubernetes, etcd string) *evidence.State {
	node := evidence.Node{Name: "cp-0", Hostname: "host"}
	node.APIServer.Value, node.DNS.Value = kubernetes, "10.96.0.1"
	node.Etcd.Value = evidence.Etcd{Version: etcd, Leader: "7"}
	api := evidence.API{
		Kubelets: map[string]evidence.Kubelet{"host": {Ready: true, Version: kubernetes}}, MirrorHashes: map[string]string{},
		Leases: map[string]time.Time{"kube-scheduler": booted.Add(time.Second)}, Writes: map[string]string{"key": "value"},
	}
	for _, pod := range [][2]string{{"etcd", "r/etcd:" + etcd + "-0"}, {"kube-scheduler", "r/kube-scheduler:" + kubernetes}} {
		name, image := pod[0], pod[1]
		node.Containers.Value = append(node.Containers.Value, evidence.Container{
			ID: name + "-1", Name: name, Namespace: "kube-system", Pod: name + "-host", PodUID: name + "-uid",
			ImageID: "id-of-" + image, Images: []string{image}, Created: booted,
		})
		node.Manifests.Value.Pods = append(node.Manifests.Value.Pods, manifests.Pod{
			Namespace: "kube-system", Name: name, Winner: manifests.Definition{File: name + ".yaml", Images: []string{image}},
		})
		api.MirrorHashes["kube-system/"+name+"-host"] = name + "-uid"
	}
	return &evidence.State{Time: booted.Add(time.Minute), Nodes: []evidence.Node{node}, API: evidence.Probe[evidence.API]{Value: api}}
}

// upgraded is an arm in which every step of the sample succeeded.
func upgraded() *fixture {
	return &fixture{
		record: evidence.Record{
			Steps: []evidence.Step{
				{Number: 1, Confirmation: &evidence.Probe[string]{Value: "it is there"}},
				{Number: 2, ID: "upgrade", Log: "steps/upgrade.log"},
				{Number: 3},
			},
			Writes:     map[string]string{"key": "value"},
			Target:     evidence.Target{Kubernetes: "v1.34.3", Images: map[string]string{"etcd": "r/etcd:3.6.5-0"}},
			Rest:       &evidence.Probe[string]{Value: "etcd-1 kube-scheduler-1"},
			Deployment: &evidence.Probe[string]{Value: "rolled out"},
		},
		before: healthy("v1.33.4", "3.5.21"), after: healthy("v1.34.3", "3.6.5"), log: "SUCCESS\n",
	}
}

// hang turns the arm into the incident.
func hang(f *fixture) {
	f.record.Steps[1].Error = "exit status 1"
	f.log = "waiting\nstatic Pod hash for component etcd did not change\n"
	f.after = healthy("v1.33.4", "3.5.21")
}

func (f *fixture) node() *evidence.Node { return &f.after.Nodes[0] }

func (f *fixture) files(t *testing.T, arm string) fstest.MapFS {
	t.Helper()
	files := fstest.MapFS{arm + "/steps/upgrade.log": {Data: []byte(f.log)}}
	for name, value := range map[string]any{evidence.RecordFile: f.record, evidence.BeforeFile: f.before, evidence.AfterFile: f.after} {
		data, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		files[arm+"/"+name] = &fstest.MapFile{Data: data}
	}
	for name, content := range f.collected {
		files[arm+"/"+name] = &fstest.MapFile{Data: []byte(content)}
	}
	if f.record.Observed {
		files[evidence.Fault+"/"+evidence.TimelineFile] = jsonLines(t, f.earlier)
		files[arm+"/"+evidence.TimelineFile] = jsonLines(t, f.events)
	}
	return files
}

func jsonLines(t *testing.T, events []evidence.Event) *fstest.MapFile {
	t.Helper()
	var data bytes.Buffer
	for _, event := range events {
		if err := json.NewEncoder(&data).Encode(event); err != nil {
			t.Fatal(err)
		}
	}
	return &fstest.MapFile{Data: data.Bytes()}
}

func (f *fixture) plan(t *testing.T) scenario.Plan {
	t.Helper()
	plan := samplePlan(t)
	plan.Cluster.Provider = cmp.Or(f.provider, plan.Cluster.Provider)
	if f.replan != nil {
		f.replan(&plan)
	}
	return plan
}

func (f *fixture) judge(t *testing.T, arm string) Arm {
	t.Helper()
	return Judge(f.plan(t), f.files(t, arm), arm)
}

func named(arm Arm, name string) Check {
	for _, check := range arm.Checks {
		if check.Name == name {
			return check
		}
	}
	return Check{}
}

// says is true of no error if nothing is wanted.
func says(err error, want string) bool {
	if err == nil || want == "" {
		return err == nil && want == ""
	}
	return strings.Contains(err.Error(), want)
}
