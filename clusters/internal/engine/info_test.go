package engine

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnEngineIsDescribedOrRefused(t *testing.T) {
	g := NewWithT(t)
	describe := func(text string) (string, error) {
		var i info
		g.Expect(json.Unmarshal([]byte(text), &i)).To(Succeed())
		return i.describe()
	}
	g.Expect(describe(`{"CgroupDriver": "cgroupfs", "CgroupVersion": "1", "DriverStatus": null}`)).To(Equal("cgroup v1 through cgroupfs"))
	g.Expect(describe(`{"CgroupDriver": "systemd", "CgroupVersion": "2", "SecurityOptions": ["name=selinux"],
		"DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]], "FirewallBackend": {"Driver": "nftables"}}`)).
		To(Equal("cgroup v2 through systemd, containerd's image store, nftables, SELinux, which nodes go without"))
	g.Expect(describe(`{"SecurityOptions": ["name=cgroupns", "name=rootless"]}`)).Error().To(MatchError(ContainSubstring("docker context use default")))
}
