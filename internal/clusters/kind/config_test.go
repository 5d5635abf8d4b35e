package kind

import (
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/release"
)

func TestOnlyDeclaredSettingsChange(t *testing.T) {
	patches := func(c Cluster) string { return strings.Join(c.config().KubeadmConfigPatches, "") }
	if got, want := patches(Cluster{Kubernetes: release.Version{Major: 1, Minor: 23}}), "kind: KubeletConfiguration\noomScoreAdj: 0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got := patches(Cluster{
		Kubernetes:         release.Version{Major: 1, Minor: 34},
		FileCheckFrequency: time.Second, SyncFrequency: 2 * time.Second, RequestTimeout: 3 * time.Second, NoLeaderElection: true,
	})
	// A 1.34 cluster needs failCgroupV1 once it has upgraded.
	for _, want := range []string{"fileCheckFrequency: 1s", "syncFrequency: 2s", "request-timeout: 3s", `leader-elect: "false"`, "failCgroupV1: false"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from %q", want, got)
		}
	}
}
