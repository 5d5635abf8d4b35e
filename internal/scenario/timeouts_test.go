package scenario

import (
	"testing"
	"time"

	"github.com/relapse/relapse/internal/release"
)

func TestACrashBackOffIsInForceOnlyWhereTheKubeletHasOne(t *testing.T) {
	for _, test := range []struct {
		minor         int
		kubelet, want string
	}{{31, "", ""}, {32, "", "1s"}, {33, "v1.31.4", ""}, {33, "v1.32.3", "1s"}} {
		plan := Plan{Timeouts: Timeouts{CrashBackOff: time.Second, APIRequest: time.Second}}
		plan.Cluster.Kubernetes, plan.Cluster.Versions = release.Version{Major: 1, Minor: test.minor}, map[string]string{"kubelet": test.kubelet}
		if got := plan.TimeoutsInForce().Declared(); got["crashBackOff"] != test.want || got["apiRequest"] != "1s" {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
