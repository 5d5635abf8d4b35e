package verdict

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/relapse/relapse/internal/evidence"
)

func TestKubeletSkew(t *testing.T) {
	kubelet := func(version string) func(*saved) {
		return func(s *saved) { s.after.API.Value.Kubelets["host-w"] = evidence.Kubelet{Version: version} }
	}
	matched, absent, unseen := Check{Status: Matched}, Check{Status: Absent}, Check{Status: NotChecked}
	for name, test := range map[string]struct {
		behind int
		change func(*saved)
		want   Check
		detail string
	}{
		"behind":        {2, kubelet("v1.32.9"), matched, "v1.32.9, and the newest apiserver v1.34.1"},
		"not that far":  {2, kubelet("v1.33.4"), absent, "v1.33.4"},
		"another patch": {0, kubelet("v1.34.0"), matched, "v1.34.0"},
		"ahead":         {-1, kubelet("v1.35.0-alpha.1+abc"), matched, "v1.35.0-alpha.1+abc"},
		"no version":    {0, kubelet(""), unseen, "the kubelet on worker-0"},
		"no Node":       {0, func(s *saved) { clear(s.after.API.Value.Kubelets) }, absent, "has no Node"},
		"no state":      {0, func(s *saved) { s.after = nil }, unseen, "not saved"},
		"no API":        {0, func(s *saved) { s.after.API.Error = "refused" }, unseen, "refused"},
		"one is silent": {0, func(s *saved) { s.after.Nodes[1].APIServer.Error = "timeout" }, unseen, "cp-1: timeout"},
		"only a worker": {0, func(s *saved) { s.after.Nodes = s.after.Nodes[2:] }, unseen, "no apiserver"},
	} {
		s := saved{files: fstest.MapFS{}, after: &evidence.State{Nodes: []evidence.Node{
			{Name: "cp-0", APIServer: evidence.Saw("v1.33.4", nil)},
			{Name: "cp-1", APIServer: evidence.Saw("v1.34.1", nil)},
			{Name: "worker-0", Hostname: "host-w", Worker: true},
		}}}
		s.after.API.Value.Kubelets = map[string]evidence.Kubelet{"host-w": {Version: "v1.34.1"}}
		test.change(&s)
		got := KubeletSkewCheck{"worker-0", test.behind}.judge(s, window{})
		if got.Status != test.want.Status || !strings.Contains(got.Detail, test.detail) {
			t.Errorf("%s: got %+v, want %v with %q", name, got, test.want.Status, test.detail)
		}
	}
}
