package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// machines answers as a management cluster would whose Machines have all come.
const machines = `kubectl() {
  case "$*" in
    *nodeRef*) seq "$MACHINES" ;;
    *'get deployment'*) echo '{"metadata": {"namespace": "'$2'"}, "spec": {"template": {"spec": {"containers": [{"image": "a:1", "args": ["--leader-elect"], "livenessProbe": {}}]}}}}' ;;
    replace*) jq -c . >>deployments.json ;;
  esac
}
`

// makeCluster runs a plan's commands with stand-ins for the tools, and returns the directory that they have written to.
func makeCluster(t *testing.T, plan scenario.Plan) string {
	t.Helper()
	if plan.Cluster.Managed() {
		need(t, "jq")
	}
	const tools = `kind() { [ $1 != create ] || cat >kind.yaml; }; docker() { :; }; curl() { echo '#!/bin/sh' >clusterctl; }` + "\n"
	c := clusterOf(steps.Shell{Plan: plan})
	dir, out := paste(t, fmt.Sprintln("MACHINES="+fmt.Sprint(c.Machines()))+tools+machines+strictly(c.commands())+"\necho status $?")
	if !strings.Contains(out, "status 0") {
		t.Fatalf("%s: %s", plan.ID(), out)
	}
	return dir
}

func readIn(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// patchFiles are those that a node would get.
func patchFiles(t *testing.T, dir string, managed bool) map[string]string {
	t.Helper()
	files := map[string]string{}
	if !managed {
		names, _ := filepath.Glob(filepath.Join(dir, "relapse/patches/*"))
		for _, name := range names {
			files[filepath.Base(name)] = readIn(t, "", name)
		}
		return files
	}
	for text := range strings.SplitSeq(readIn(t, dir, "cluster.yaml"), "\n---\n") {
		var object struct {
			Spec struct {
				Config struct {
					Files []struct{ Path, Content string }
				} `yaml:"kubeadmConfigSpec"`
			}
		}
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		for _, file := range object.Spec.Config.Files {
			files[filepath.Base(file.Path)] = file.Content
		}
	}
	return files
}

func TestEachBuiltInClusterHasItsNodesAndItsPatches(t *testing.T) {
	for _, plan := range builtIn(t) {
		t.Run(plan.ID(), func(t *testing.T) {
			dir, c := makeCluster(t, plan), plan.Cluster
			var config v1alpha4.Cluster
			decoder := yaml.NewDecoder(strings.NewReader(readIn(t, dir, "kind.yaml")))
			decoder.KnownFields(true)
			if err := decoder.Decode(&config); err != nil || len(config.Nodes) != scenario.Either(c.Managed(), 1, c.Size()) {
				t.Errorf("kind gets %+v, %v", config, err)
			}
			for _, patch := range config.KubeadmConfigPatches {
				var header struct{ Kind string }
				if err := yaml.Unmarshal([]byte(patch), &header); err != nil || header.Kind == "" {
					t.Errorf("kind gets the patch %q, %v", patch, err)
				}
			}
			files := patchFiles(t, dir, c.Managed())
			for i, patch := range c.Patches {
				if got := files[fmt.Sprintf("%s%04d+%s.yaml", patch.Target, i, patch.Type)]; got != patch.YAML {
					t.Errorf("patch %d is %q, want %q", i, got, patch.YAML)
				}
			}
		})
	}
}

func TestEveryTimerThatIsInForceIsSetAndNamed(t *testing.T) {
	for provider, trigger := range map[string]string{"kind": "kubeadmUpgrade", "capd, clusterAPI: v1.13.3": "rollout"} {
		plan := planOf(t, `cluster: {provider: `+provider+`, kubernetes: v1.33.4, upgradeTo: v1.34.3}, fault: [removeFile: {node: cp-0, path: /a}], trigger: [`+trigger+`: {}]`)
		timers := reflect.ValueOf(&plan.Timeouts).Elem()
		for i := range timers.NumField() {
			timers.Field(i).SetInt(int64(time.Duration(41+i) * time.Second))
		}
		if plan.Cluster.Managed() {
			// A rollout runs no kubeadm upgrade.
			plan.Timeouts.UpgradeManifests, plan.Timeouts.EtcdAPICall = 0, 0
		}
		r := newRecipe(plan, steps.Masks{})
		c, inForce := clusterOf(r.Shell), reflect.ValueOf(plan.TimeoutsInForce())
		commands := c.commands() + textOf(r.provoke())
		for field, value := range inForce.Fields() {
			seconds := fmt.Sprint(time.Duration(value.Int()).Seconds())
			set := strings.Contains(commands, seconds+"s") || strings.Contains(commands, "periodSeconds: "+seconds)
			named := slices.ContainsFunc(c.timers(), func(row [3]string) bool { return row[1] == seconds+"s" })
			if value.Int() != 0 && (!set || !named) {
				t.Errorf("on %s, %s is set: %t, and named: %t", provider, field.Name, set, named)
			}
		}
	}
}

func TestTheManagersAreSetUpAsInARun(t *testing.T) {
	plan := planOf(t, `cluster: {provider: capd, clusterAPI: v1.13.3, kubernetes: v1.33.4, selfHosted: true, versions: {kcp: v1.13.1}}, timeouts: {resync: 3s, etcdDial: 2s},
fault: [removeFile: {node: cp-0, path: /a}], trigger: [observe: {for: 1s}]`)
	got := strings.Split(readIn(t, makeCluster(t, plan), "deployments.json"), "\n")
	for i, want := range map[int]string{
		0: `[{"image":"a:1","args":["--sync-period=3s"]}]}},"strategy":{"type":"Recreate"}`,
		2: `"image":"a:v1.13.1","args":["--sync-period=3s","--etcd-dial-timeout-duration=2s"]`,
		4: `"args":["--leader-elect","--sync-period=3s"],"livenessProbe":{}}]}},"replicas":2`,
	} {
		if !strings.Contains(got[i], want) {
			t.Errorf("Deployment %d is %s, want %s", i, got[i], want)
		}
	}
}

func TestWhatTheCommandsCannotMakeIsNamedAndGetsNoScript(t *testing.T) {
	for fields, want := range map[string]string{
		`versions: {kubelet: v1.32.3}`:                                              "kubelet at v1.32.3",
		`disks: [{node: cp-0, path: /var/lib/etcd}]`:                                "/var/lib/etcd on cp-0",
		`kubeadmConfig: mine.yaml`:                                                  "mine.yaml",
		`patches: [{target: etcd, patch: {metadata: {labels: {a: "[redacted]"}}}}]`: "the secret in a patch of etcd",
	} {
		r := newRecipe(planOf(t, `cluster: {kubernetes: v1.33.4, `+fields+`}, fault: [removeFile: {node: cp-0, path: /a}], trigger: [observe: {for: 1s}]`), steps.Masks{})
		if gaps := clusterOf(r.Shell).gaps(); len(gaps) != 1 || !strings.Contains(gaps[0], want) || r.scripts()[clusterFile] != "" {
			t.Errorf("%s leaves out %q", fields, gaps)
		}
	}
}

func TestNoClusterIsMadeAmongTheFilesOfAnEarlierOne(t *testing.T) {
	c := clusterOf(steps.Shell{Plan: builtIn(t)[0]})
	if _, out := paste(t, "echo old >repro.kubeconfig\n"+strictly(c.commands())+"\necho status $?"); !strings.Contains(out, "Use an empty directory.\nstatus 1") {
		t.Errorf("it prints %s", out)
	}
}

// A scenario may name the API's Service, or that of DNS, by its address.
func TestServicesHaveTheAddressesThatTheyHaveInARun(t *testing.T) {
	plan := planOf(t, `cluster: {provider: capd, clusterAPI: v1.13.3, kubernetes: v1.33.4}, fault: [removeFile: {node: cp-0, path: /a}], trigger: [observe: {for: 1s}]`)
	wantInOrder(t, readIn(t, makeCluster(t, plan), "cluster.yaml"), "services: {cidrBlocks: [10.96.0.0/16]}")
}
