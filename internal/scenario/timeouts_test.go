package scenario

import (
	"testing"
	"time"

	"github.com/relapse/relapse/internal/release"
)

func TestACrashBackOffIsInForceOnlyWhereTheKubeletHasOne(t *testing.T) {
	for minor, want := range map[int]string{31: "", 32: "1s"} {
		plan := Plan{Timeouts: Timeouts{CrashBackOff: time.Second, APIRequest: time.Second}}
		plan.Cluster.Kubernetes = release.Version{Major: 1, Minor: minor}
		if got := plan.TimeoutsInForce().Declared(); got["crashBackOff"] != want || got["apiRequest"] != "1s" {
			t.Errorf("1.%d: got %v", minor, got)
		}
	}
}
