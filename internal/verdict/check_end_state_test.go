package verdict

import (
	"testing"
	"testing/fstest"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func TestAnEndStateCountsOnlyOnceItWasSeenAtTheEnd(t *testing.T) {
	done, state := &evidence.Probe[string]{}, &evidence.Probe[map[string]string]{Value: map[string]string{"a": "renewed"}}
	for name, test := range map[string]struct {
		record evidence.Record
		check  EndStateCheck
		want   Status
	}{
		"equal":            {evidence.Record{Deployment: done, EndState: state}, EndStateCheck{"a", "renewed"}, Matched},
		"another value":    {evidence.Record{Deployment: done, EndState: state}, EndStateCheck{"a", "as before"}, Absent},
		"missing":          {evidence.Record{Deployment: done, EndState: state}, EndStateCheck{"b", ""}, Matched},
		"too early":        {evidence.Record{EndState: state}, EndStateCheck{"a", "renewed"}, Absent},
		"unseen, not gone": {evidence.Record{Deployment: done, EndState: &evidence.Probe[map[string]string]{Error: "no answer"}}, EndStateCheck{"b", ""}, NotChecked},
	} {
		if got := test.check.judge(saved{record: test.record, files: fstest.MapFS{}}, window{}); got.Status != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOnlyASafetyInvariantIsViolatedBeforeTheEnd(t *testing.T) {
	s := saved{files: fstest.MapFS{}, record: evidence.Record{Writes: map[string]string{"key": "value"}}, after: &evidence.State{
		Nodes: []evidence.Node{{Name: "cp-0", APIServer: evidence.Probe[string]{Error: "refused"}}},
		API:   evidence.Probe[evidence.API]{Value: evidence.API{Writes: map[string]string{}}},
	}}
	status := func(name string) Status { return ViolatedCheck{name}.judge(s, window{}).Status }
	if lost, down := status(scenario.NoLostWrites), status(scenario.APIReady); lost != Matched || down != Absent {
		t.Errorf("in the middle of an arm, a lost write is %s and an API that is down %s", lost, down)
	}
	s.record.Deployment, s.after.API.Value.Writes["key"] = &evidence.Probe[string]{}, "value"
	if lost, down := status(scenario.NoLostWrites), status(scenario.APIReady); lost != Absent || down != Matched {
		t.Errorf("at its end, no lost write is %s and an API that is down %s", lost, down)
	}
}
