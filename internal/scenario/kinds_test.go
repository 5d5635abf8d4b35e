package scenario

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These put one item into the full sample, on the lines below.
const whenLine, signatureLine, remedyLine = 24, 30, 32

// sampleFor picks the capd sample, which has the same lines, for the items that need Cluster API.
func sampleFor(text string) string {
	return Either(re(`^(protectPod|holdDeletion|setManagerFlag|rollout|scale|scaleWorkers|deleteMachine|healthCheck|waitMachines|pause|resume|machines|condition|deleting|goroutine):|manager:`).MatchString(text), "capd", "full")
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

var re = regexp.MustCompile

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
	{`machines: {count: 4, deleting: cp-0, gone: cp-1}`, MachinesCondition{4, "cp-0", "cp-1"}},
	{`condition: {node: cp-0, type: Ready, status: false, reason: Draining}`, StatusCondition{"cp-0", "Ready", "False", "Draining", nil}},
}

func TestConditions(t *testing.T) {
	for _, test := range conditionTests {
		equal(t, mustParse(t, inWhen(t, test.text)).Plans[0].Fault[1].When, test.want)
	}
}

func TestTheFieldsThatAKindSaysItNeedsAreThoseThatItAsksFor(t *testing.T) {
	reference := NewReference()
	for place, kinds := range map[*func(testing.TB, string) string][]Kind{new(inRemedy): reference.Steps, new(inWhen): reference.Conditions, new(inSignature): reference.Checks} {
		for _, kind := range kinds {
			_, err := Parse("s.yaml", []byte((*place)(t, kind.Name+": {}")))
			all, required := kind.FieldNames()
			for _, field := range all {
				asked := err != nil && strings.Contains(err.Error(), fmt.Sprintf("%s needs the field %q", kind.Name, field))
				// A manager's log has no node.
				if asked != slices.Contains(required, field) && (field != "node" || !slices.Contains(all, "manager")) {
					t.Errorf("%s has the fields %q, but without %s it says: %v", kind.Name, kind.Fields, field, err)
				}
			}
		}
	}
}

func TestEveryFieldOfTheClusterIsDocumented(t *testing.T) {
	_, text, _ := strings.Cut(string(must(os.ReadFile("../../docs/scenarios.md"))), "\n## Cluster\n")
	for _, field := range clusterFields {
		if !re(`(?m)^\| [^|]*` + "`" + field + "`").MatchString(text) {
			t.Errorf("%s has no row", field)
		}
	}
}

// examples are steps or checks as people write them, one on each line of a file.
func examples(file string) []string {
	return strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/"+file+".txt")))), "\n")
}
