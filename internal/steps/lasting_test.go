package steps

import (
	"testing"

	"github.com/relapse/relapse/internal/scenario"
)

func TestWhichStepsASnapshotCanStandFor(t *testing.T) {
	const (
		pod     = "{setPodFlag: {node: cp-0, pod: etcd, flag: a, value: b}}, "
		kubelet = "{setServiceFlag: {node: cp-0, service: kubelet, flag: v, value: '3'}}, "
		settled = "{waitSettled: {}}, "
		command = "{command: {node: cp-0, run: ls}}, "
	)
	for arrange, want := range map[string]int{
		pod + settled:                           2,
		pod + kubelet + settled + command:       3,
		pod + settled + kubelet:                 2,
		pod + settled + command + pod + settled: 2,
		pod:                                     0,
		settled:                                 0,
		command + pod + settled:                 0,
		"{id: a, " + pod[1:] + settled:          0,
		"{setServiceFlag: {node: cp-0, service: containerd, flag: a, value: b}}, " + settled: 0,
		"{setPodFlag: {node: etcd-leader, pod: etcd, flag: a, value: b}}, " + settled:        0,
		pod + settled + "{waitFor: {log: {node: cp-0, container: etcd, matches: a}}}":        0,
		// Only the last value of a flag can be confirmed.
		pod + "{setPodFlag: {node: cp-0, pod: etcd, flag: a, value: c}}, " + settled: 0,
	} {
		s, err := scenario.Parse("test.yaml", []byte(`{apiVersion: relapse/v1, kind: Scenario, name: test, summary: A test., fidelity: stand-in,
cluster: {kubernetes: v1.33.4}, arrange: [`+arrange+`], fault: [{removeFile: {node: cp-0, path: /a}}],
trigger: [{id: look, command: {node: cp-0, run: look}}], signature: [{step: {id: look, fails: true}}]}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := len(Lasting(s.Plans[0].Arrange)); got != want {
			t.Errorf("%s: got %d, want %d", arrange, got, want)
		}
	}
}
