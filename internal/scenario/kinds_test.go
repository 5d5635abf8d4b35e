package scenario

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// These put one item into the full sample, on the lines below.
const whenLine, signatureLine, remedyLine = 24, 30, 32

// sampleFor picks the capd sample, which has the same lines, for the items that need Cluster API.
func sampleFor(text string) string {
	return either(re(`^(protectPod|holdDeletion|setManagerFlag|rollout|scale|waitMachines|pause|resume|machines|deleting|goroutine):|manager:`).MatchString(text), "capd", "full")
}

func inWhen(t testing.TB, text string) string {
	return sample(t, sampleFor(text), "output: {step: upgrade, matches: etcd}", text)
}

func inSignature(t testing.TB, text string) string {
	return sample(t, sampleFor(text), "step: {id: upgrade, fails: true}", text+"\n  - step: {id: upgrade, fails: true}")
}

func inRemedy(t testing.TB, text string) string {
	return sample(t, sampleFor(text), "uncordon: {node: cp-0}", text)
}

var (
	re   = regexp.MustCompile
	addr = netip.MustParseAddr
)

var stepTests = []struct {
	text, deadline string
	want           Action
}{
	{`copyFile: {node: worker-0, from: /a, to: /b}`, "30s", CopyFile{"worker-0", "/a", "/b"}},
	{`removeFile: {node: spare-0, path: /a}`, "30s", RemoveFile{"spare-0", "/a"}},
	{`writeFile: {node: cp-0, path: /a, content: " a\n\n"}`, "30s", WriteFile{"cp-0", "/a", " a\n\n"}},
	{`writeFile: {node: cp-0, path: /a, content: }`, "30s", WriteFile{"cp-0", "/a", ""}},
	{`editFile: {node: cp-0, path: /a, replace: "^a\nb$", with: "$1\n"}`, "30s", EditFile{"cp-0", "/a", re("(?m)^a\nb$"), "$1\n"}},
	{`editFile: {node: cp-0, path: /a, replace: a, with: ''}`, "30s", EditFile{"cp-0", "/a", re("(?m)a"), ""}},
	{`damageFile: {node: cp-0, path: /a}`, "30s", DamageFile{"cp-0", "/a", 0, 4096, false}},
	{`damageFile: {node: cp-0, path: /a, offset: 7, length: 1Mi}`, "30s", DamageFile{"cp-0", "/a", 7, 1 << 20, false}},
	{`damageFile: {node: cp-0, path: /a, offset: 8Ki, truncate: true}`, "30s", DamageFile{"cp-0", "/a", 8192, 0, true}},
	{`stopService: {node: cp-0, service: kubelet.service}`, "2m", DisruptService{Stop, "cp-0", "kubelet"}},
	{`killService: {node: cp-0, service: kubelet}`, "2m", DisruptService{Kill, "cp-0", "kubelet"}},
	{`pauseService: {node: cp-0, service: kubelet}`, "2m", DisruptService{Pause, "cp-0", "kubelet"}},
	{`restartService: {node: cp-0, service: kubelet}`, "2m", DisruptService{Restart, "cp-0", "kubelet"}},
	{`setServiceFlag: {node: cp-0, service: kubelet, flag: --max-pods, value: 1.30}`, "2m", SetServiceFlag{"cp-0", "kubelet", "max-pods", "1.30"}},
	{`stopPod: {node: cp-0, pod: etcd}`, "3m", DisruptPod{Stop, "cp-0", "etcd"}},
	{`killPod: {node: cp-0, pod: etcd}`, "3m", DisruptPod{Kill, "cp-0", "etcd"}},
	{`pausePod: {node: cp-0, pod: etcd}`, "3m", DisruptPod{Pause, "cp-0", "etcd"}},
	{`restartPod: {node: cp-0, pod: etcd}`, "3m", DisruptPod{Restart, "cp-0", "etcd"}},
	{`setPodFlag: {node: cp-0, pod: etcd, flag: name, value: ''}`, "4m", SetPodFlag{"cp-0", "etcd", "name", ""}},
	{`stopNode: {node: cp-1}`, "3m", DisruptNode{Stop, "cp-1"}},
	{`pauseNode: {node: cp-1}`, "3m", DisruptNode{Pause, "cp-1"}},
	{`restartNode: {node: cp-1}`, "3m", DisruptNode{Restart, "cp-1"}},
	{`rejectTraffic: {node: cp-0, address: '::1', port: 2379}`, "30s", BlockTraffic{Node: "cp-0", Family: IPv6, Address: addr("::1"), Port: 2379}},
	{`rejectTraffic: {node: cp-0, address: 192.0.2.1}`, "30s", BlockTraffic{Node: "cp-0", Family: IPv4, Address: addr("192.0.2.1")}},
	{`dropTraffic: {node: cp-0, address: cp-1, newOnly: true}`, "30s", BlockTraffic{Node: "cp-0", Drop: true, Peer: "cp-1", NewOnly: true}},
	{`dropTraffic: {node: cp-0, family: ipv4, port: 65535}`, "30s", BlockTraffic{Node: "cp-0", Drop: true, Family: IPv4, Port: 65535}},
	{`partition: {nodes: [cp-0, worker-0]}`, "1m", Partition{[]string{"cp-0", "worker-0"}}},
	{`resolveName: {node: cp-0, name: localhost, to: '::1'}`, "30s", ResolveName{"cp-0", "localhost", []netip.Addr{addr("::1")}}},
	{`resolveName: {node: cp-0, name: a.example, to: [192.0.2.1, '::1']}`, "30s", ResolveName{"cp-0", "a.example", []netip.Addr{addr("192.0.2.1"), addr("::1")}}},
	{`slowDisk: {node: cp-1, path: /var/lib/etcd/member, delay: 1m}`, "3m", SlowDisk{"cp-1", "/var/lib/etcd/member", time.Minute}},
	{`stallDisk: {node: cp-0, path: /var/lib/etcd}`, "3m", StallDisk{"cp-0", "/var/lib/etcd"}},
	{`failDisk: {node: cp-0, path: /var/lib/etcd}`, "3m", FailDisk{"cp-0", "/var/lib/etcd"}},
	{`fillDisk: {node: cp-0, path: /var/lib/etcd}`, "3m", FillDisk{"cp-0", "/var/lib/etcd"}},
	{`removeEtcdMember: {node: cp-1}`, "3m", RemoveEtcdMember{"cp-1"}},
	{`moveEtcdLeader: {to: spare-0}`, "1m", MoveEtcdLeader{"spare-0"}},
	{`wipeEtcdData: {node: cp-1}`, "3m", WipeEtcdData{"cp-1"}},
	{`snapshotEtcdData: {node: cp-1}`, "3m", SnapshotEtcdData{"cp-1"}},
	{`restoreEtcdData: {node: cp-0}`, "3m", RestoreEtcdData{"cp-0"}},
	{`apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {b: "1.30"}}]}`, "2m",
		Apply{[]Object{{"ConfigMap/a", "default", `{"apiVersion":"v1","data":{"b":"1.30"},"kind":"ConfigMap","metadata":{"name":"a"}}`}}, true}},
	{`delete: {object: lease/a}`, "2m", Delete{"lease/a", "default"}},
	{`customFault: {name: jam, node: cp-0}`, "2m", Custom{"jam", "cp-0", "", true}},
	{`protectPod: {name: idle}`, "1m", ProtectPod{"idle"}},
	{`holdDeletion: {node: cp-5, at: pre-terminate}`, "1m", HoldDeletion{"cp-5", "pre-terminate"}},
	{`setManagerFlag: {manager: kcp, flag: --v, value: 4}`, "4m", SetManagerFlag{"kcp", "v", "4"}},
	{`waitSettled:`, "4m", WaitSettled{10 * time.Second}},
	{`waitFor: {etcd: {members: 4}}`, "5m", WaitFor{EtcdCondition{Members: 4}}},
	{`observe: {for: 1m}`, "1m30s", Observe{time.Minute}},
	{`{observe: {for: 1m}, timeout: 61s}`, "1m1s", Observe{time.Minute}},
	{`heal: {step: stop}`, "4m", Heal{"stop"}},
	{`command: {node: cp-0, run: "a\nb", capture: OLD}`, "2m", Command{Node: "cp-0", Run: "a\nb", Capture: "OLD"}},
	{`custom: {name: rotateKey, node: cp-0, with: {bits: 7}}`, "2m", Custom{"rotateKey", "cp-0", "bits: 7\n", false}},
	{`kubeadmUpgrade:`, "50m", KubeadmUpgrade{v1(34, 3)}},
	{`{kubeadmUpgrade: {}, timeout: 2m}`, "2m", KubeadmUpgrade{v1(34, 3)}},
	{`drain: {node: worker-0}`, "5m", Drain{"worker-0"}},
	{`uncordon: {node: worker-0}`, "1m", Uncordon{"worker-0"}},
	{`join: {node: worker-0}`, "8m", Join{"worker-0", true}},
	{`join: {node: spare-0}`, "8m", Join{"spare-0", false}},
	{`join: {node: spare-0, as: worker}`, "8m", Join{"spare-0", true}},
	{`reset: {node: cp-2}`, "5m", Reset{"cp-2"}},
	{`forgetNode: {node: cp-2}`, "2m", ForgetNode{"cp-2"}},
	{`portForward: {node: cp-0}`, "3m", PortForward{"cp-0"}},
	{`startPod: {node: worker-0, name: idle}`, "2m", StartPod{"worker-0", "idle", time.Second}},
	{`startElector: {node: worker-0, name: app, via: cp-1}`, "2m", StartElector{"worker-0", "app", "cp-1"}},
	{`pruneCgroup: {node: cp-0, pod: etcd}`, "30s", PruneCgroup{"cp-0", "etcd"}},
	{`compactEtcd: {node: cp-1}`, "2m", MaintainEtcd{Compact, "cp-1"}},
	{`defragmentEtcd: {node: cp-1}`, "2m", MaintainEtcd{Defragment, "cp-1"}},
	{`disarmEtcd: {node: cp-1}`, "1m", MaintainEtcd{Disarm, "cp-1"}},
	{`rollout:`, "1h", Rollout{v1(34, 3), 5 * time.Minute}},
	{`rollout: {to: 1.35.0, wait: false}`, "1h", Rollout{v1(35, 0), 0}},
	{`scale: {replicas: 5, patience: 1m}`, "1h", Scale{5, time.Minute}},
	{`waitMachines:`, "1h", WaitMachines{5 * time.Minute}},
	{`pause:`, "1m", SetPaused{"", true}},
	{`resume: {node: deleting-machine}`, "1m", SetPaused{DeletingMachine, false}},
}

var conditionTests = []struct {
	text string
	want Condition
}{
	{`log: {node: cp-0, service: kubelet, matches: a}`, LogCondition{Log{"cp-0", "kubelet", ""}, re("a"), 1}},
	{`log: {node: cp-0, container: etcd, matches: a, times: 3}`, LogCondition{Log{"cp-0", "", "etcd"}, re("a"), 3}},
	{`log: {manager: kcp, matches: a}`, LogCondition{Log{"management", "", "kcp"}, re("a"), 1}},
	{`output: {step: upgrade, matches: a}`, OutputCondition{"upgrade", re("a")}},
	{`field: {node: cp-1, path: .spec.unschedulable, equals: true}`, FieldCondition{Node: "cp-1", Path: ".spec.unschedulable", Equals: "true"}},
	{`field: {object: pod/a, path: .a, equals: ''}`, FieldCondition{Object: "pod/a", Namespace: "default", Path: ".a"}},
	{`field: {object: lease/a, namespace: b, path: '.c[?(@.d=="e")].f', equals: g}`, FieldCondition{"", "lease/a", "b", `.c[?(@.d=="e")].f`, "g"}},
	{`etcd: {leader: cp-1, members: 3}`, EtcdCondition{"cp-1", 3}},
	{`machines: {count: 4, deleting: cp-0}`, MachinesCondition{4, "cp-0"}},
}

var checkTests = []struct {
	text string
	want Check
}{
	{`step: {id: upgrade, takesAtLeast: 1m}`, StepCheck{ID: "upgrade", TakesAtLeast: time.Minute}},
	{`runningImage: {node: cp-2, container: etcd, unchanged: true}`, RunningImageCheck{"cp-2", "etcd", true}},
	{`log: {node: cp-0, service: kubelet, matches: a}`, LogCheck{Log{"cp-0", "kubelet", ""}, re("a"), false}},
	{`log: {node: cp-0, container: etcd, matches: a, never: true}`, LogCheck{Log{"cp-0", "", "etcd"}, re("a"), true}},
	{`event: {node: cp-0, pod: etcd, reason: Killing}`, EventCheck{"cp-0", "etcd", "Killing"}},
	{`exit: {node: cp-0, container: etcd}`, ExitCheck{"cp-0", "etcd", nil, false}},
	{`exit: {node: cp-0, container: etcd, code: 0, newSandbox: true}`, ExitCheck{"cp-0", "etcd", new(0), true}},
	{`crashLoop: {node: cp-0, service: kubelet}`, CrashLoopCheck{Log{"cp-0", "kubelet", ""}, 3}},
	{`file: {node: cp-0, path: /a, exists: false}`, FileCheck{Node: "cp-0", Path: "/a"}},
	{`file: {node: cp-0, path: /a, matches: a, never: true}`, FileCheck{"cp-0", "/a", true, re("a"), true}},
	{`field: {node: cp-1, path: .a, equals: b, for: 1m}`, FieldCheck{FieldCondition{Node: "cp-1", Path: ".a", Equals: "b"}, time.Minute}},
	{`apiServer: {node: balancer, ready: false}`, APIServerCheck{"balancer", false, 10 * time.Second}},
	{`apiServer: {node: cp-1, ready: true, for: 3s}`, APIServerCheck{"cp-1", true, 3 * time.Second}},
	{`etcd: {node: cp-1}`, EtcdCheck{"cp-1", 10 * time.Second, nil, 0}},
	{`etcd: {node: cp-1, for: 5s, leads: false, syncBelow: 1s}`, EtcdCheck{"cp-1", 5 * time.Second, new(false), time.Second}},
	{`lease: {name: kube-scheduler, renewed: false}`, LeaseCheck{"kube-scheduler", false, 20 * time.Second}},
	{`machines: {count: 4}`, MachinesCheck{4, time.Minute}},
	{`deleting: {node: cp-0, for: 3m}`, DeletingCheck{"cp-0", 3 * time.Minute}},
	{`goroutine: {manager: core, matches: a}`, GoroutineCheck{"core", re("a")}},
}

// coverage checks that each value names itself by its key, on one line, and that every key had a test.
type coverage []string

func (c *coverage) add(t *testing.T, text, kind string, value fmt.Stringer) {
	t.Helper()
	if !strings.HasPrefix(strings.TrimPrefix(text, "{"), kind+":") {
		t.Errorf("%s calls itself %s", text, kind)
	}
	if line := value.String(); line == "" || hasControl(line) || strings.Contains(line, "%!") {
		t.Errorf("%s reads %q", text, line)
	}
	*c = append(*c, kind)
}

func (c coverage) covers(t *testing.T, kinds []string) {
	t.Helper()
	equal(t, slices.Compact([]string(c)), kinds)
}

func TestSteps(t *testing.T) {
	operations := append([]string{"snapshotEtcdData"}, actionNames[slices.Index(actionNames, "waitSettled"):]...)
	var seen coverage
	for _, test := range stepTests {
		step := mustParse(t, inRemedy(t, test.text)).Plans[0].Remedy[0]
		equal(t, step.Action, test.want)
		kind := step.Action.Kind()
		equal(t, kind+" "+short(step.Timeout), kind+" "+test.deadline)
		if IsFault(step.Action) == slices.Contains(operations, kind) {
			t.Errorf("IsFault(%s) is %t", kind, IsFault(step.Action))
		}
		seen.add(t, test.text, kind, step.Action)
	}
	seen.covers(t, actionNames)
}

func TestConditions(t *testing.T) {
	var seen coverage
	for _, test := range conditionTests {
		when := mustParse(t, inWhen(t, test.text)).Plans[0].Fault[1].When
		equal(t, when, test.want)
		seen.add(t, test.text, when.Kind(), when)
	}
	seen.covers(t, conditionNames)
}

func TestChecks(t *testing.T) {
	var seen coverage
	for _, test := range checkTests {
		check := mustParse(t, inSignature(t, test.text)).Plans[0].Signature[0]
		equal(t, check, test.want)
		seen.add(t, test.text, check.Kind(), check)
	}
	seen.covers(t, checkNames)
}

func TestLongTextIsCutShort(t *testing.T) {
	if line := (WriteFile{"cp-0", "/a", strings.Repeat("a\n", 1000)}).String(); len(line) > 250 || hasControl(line) {
		t.Errorf("writeFile reads %q", line)
	}
}

func TestEveryKindIsDocumented(t *testing.T) {
	data, err := os.ReadFile("../../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, kinds := range map[string][]string{
		"Steps": actionNames, "Conditions": conditionNames, "Checks": checkNames, "Cluster": clusterFields,
	} {
		_, text, _ := strings.Cut(string(data), "\n## "+heading+"\n")
		text, _, _ = strings.Cut(text, "\n## ")
		for _, kind := range kinds {
			if !re(`(?m)^\| [^|]*` + "`" + kind + "`").MatchString(text) {
				t.Errorf("%s has no row under %s", kind, heading)
			}
		}
	}
}
