package verdict

import (
	"bytes"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

// sampleWith puts an item in place of another into one of the parser's samples.
func sampleWith(t *testing.T, old, item string) []byte {
	t.Helper()
	name := scenario.Either(regexp.MustCompile(`^(machines|condition|deleting|goroutine):|manager:`).MatchString(item), "capd", "full")
	data, err := os.ReadFile("../scenario/testdata/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Replace(data, []byte(old), []byte(item), 1)
}

var checkTests = []struct {
	text string
	want scenario.Check
}{
	{`step: {id: upgrade, takesAtLeast: 1m}`, StepCheck{ID: "upgrade", TakesAtLeast: time.Minute}},
	{`runningImage: {node: cp-2, container: etcd, unchanged: true}`, RunningImageCheck{"cp-2", "etcd", true}},
	{`log: {node: cp-0, service: kubelet, matches: a}`, LogCheck{scenario.Log{Node: "cp-0", Service: "kubelet"}, regexp.MustCompile("a"), false}},
	{`log: {node: cp-0, container: etcd, matches: a, never: true}`, LogCheck{scenario.Log{Node: "cp-0", Container: "etcd"}, regexp.MustCompile("a"), true}},
	{`event: {node: cp-0, pod: etcd, reason: Killing}`, EventCheck{"cp-0", "etcd", "Killing"}},
	{`exit: {node: cp-0, container: etcd}`, ExitCheck{"cp-0", "etcd", nil, false}},
	{`exit: {node: cp-0, container: etcd, code: 0, newSandbox: true}`, ExitCheck{"cp-0", "etcd", new(0), true}},
	{`crashLoop: {node: cp-0, service: kubelet}`, CrashLoopCheck{scenario.Log{Node: "cp-0", Service: "kubelet"}, 3}},
	{`file: {node: cp-0, path: /a, exists: false}`, FileCheck{Node: "cp-0", Path: "/a"}},
	{`file: {node: cp-0, path: /a, matches: a, never: true}`, FileCheck{"cp-0", "/a", true, regexp.MustCompile("a"), true}},
	{`field: {node: cp-1, path: .a, equals: b, for: 1m}`, FieldCheck{scenario.FieldCondition{Node: "cp-1", Path: ".a", Equals: "b"}, time.Minute}},
	{`apiServer: {node: balancer, ready: false}`, APIServerCheck{"balancer", false, 10 * time.Second}},
	{`apiServer: {node: cp-1, ready: true, for: 3s}`, APIServerCheck{"cp-1", true, 3 * time.Second}},
	{`etcd: {node: cp-1}`, EtcdCheck{"cp-1", 10 * time.Second, nil, 0}},
	{`etcd: {node: cp-1, for: 5s, leads: false, syncBelow: 1s}`, EtcdCheck{"cp-1", 5 * time.Second, new(false), time.Second}},
	{`lease: {name: kube-scheduler, renewed: false}`, LeaseCheck{"kube-scheduler", "", false, 20 * time.Second}},
	{`condition: {node: cp-0, type: Ready, status: Unknown}`, ConditionCheck{scenario.StatusCondition{Node: "cp-0", Type: "Ready", Status: "Unknown"}, 10 * time.Second}},
	{`machines: {count: 4}`, MachinesCheck{4, time.Minute}},
	{`deleting: {node: cp-0, for: 3m}`, DeletingCheck{"cp-0", 3 * time.Minute}},
	{`goroutine: {manager: core, matches: a}`, GoroutineCheck{"core", regexp.MustCompile("a")}},
}

func TestEachCheckIsReadAsItIsWritten(t *testing.T) {
	const first = "step: {id: upgrade, fails: true}"
	for _, test := range checkTests {
		s, err := scenario.Parse("s.yaml", sampleWith(t, first, test.text+"\n  - "+first))
		if err != nil {
			t.Fatal(err)
		}
		if check := s.Plans[0].Signature[0]; !reflect.DeepEqual(check, test.want) || strings.Contains(check.String(), "%!") {
			t.Errorf("%s: got %#v, which reads %q", test.text, check, check)
		}
	}
}
