package kind

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/setup"
	"github.com/relapse/relapse/internal/release"
)

func TestOnlyDeclaredSettingsChange(t *testing.T) {
	patches := func(spec clusters.Shape) string {
		c := New(&setup.Host{}, Spec{Shape: spec})
		var err error
		if c.Network, err = nodes.NewNetwork(netip.MustParsePrefix("172.18.0.0/16"), spec.DualStack); err != nil {
			t.Fatal(err)
		}
		return strings.Join(c.config(false).KubeadmConfigPatches, "")
	}
	const want = `kind: KubeletConfiguration
oomScoreAdj: 0
kind: InitConfiguration
patches: {directory: /kind/relapse/patches}
kind: JoinConfiguration
patches: {directory: /kind/relapse/patches}
kind: ClusterConfiguration
networking: {podSubnet: "172.18.128.0/17", serviceSubnet: "10.96.0.0/16"}
`
	if got := patches(clusters.Shape{Kubernetes: release.Version{Major: 1, Minor: 23}, Workers: 1}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got := patches(clusters.Shape{
		Kubernetes:         release.Version{Major: 1, Minor: 34},
		FileCheckFrequency: time.Second, SyncFrequency: 2 * time.Second, RequestTimeout: 3 * time.Second, NoLeaderElection: true,
		CrashBackOff: 4 * time.Second,
	})
	// A 1.34 cluster needs failCgroupV1 once it has upgraded.
	for _, want := range []string{
		"fileCheckFrequency: 1s", "syncFrequency: 2s", "request-timeout: 3s", `leader-elect: "false"`, "failCgroupV1: false", "taints: []",
		"maxContainerRestartPeriod: 4s", "KubeletCrashLoopBackOffMax: true",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from %q", want, got)
		}
	}
}

func TestASpareJoinsInEitherRole(t *testing.T) {
	const config = "controlPlaneEndpoint: lb:6443\nkind: ClusterConfiguration\n---\ncontrolPlane:\n  localAPIEndpoint:\n    bindPort: 1\ndiscovery: {}\nkind: JoinConfiguration\n"
	const worker = "controlPlaneEndpoint: lb:6443\nkind: ClusterConfiguration\n---\ndiscovery: {}\nkind: JoinConfiguration\n"
	if got := joinAs(config, clusters.Worker, "10.0.0.1"); got != worker {
		t.Errorf("got %q, want %q", got, worker)
	}
	const want = worker + "controlPlane:\n  localAPIEndpoint: {advertiseAddress: 10.0.0.1, bindPort: 6443}\n"
	for _, from := range []string{config, worker} {
		if got := joinAs(from, clusters.ControlPlane, "10.0.0.1"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
