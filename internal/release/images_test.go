package release

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachReleaseHasItsOwnRegistry(t *testing.T) {
	g := NewWithT(t)
	for _, old := range []Version{{1, 21, 14, ""}, {1, 23, 14, ""}, {1, 24, 3, ""}, {1, 24, 8, ""}} {
		g.Expect(old.Registry()).To(Equal("k8s.gcr.io"), "%s", old)
	}
	for _, moved := range []Version{{1, 23, 15, ""}, {1, 24, 9, ""}, {1, 25, 0, ""}, {1, 34, 3, ""}} {
		g.Expect(moved.Registry()).To(Equal("registry.k8s.io"), "%s", moved)
	}
}

func TestAnUpgradeNeverLowersEtcd(t *testing.T) {
	g := NewWithT(t)
	const etcd = "registry.k8s.io/etcd:"
	g.Expect(EtcdAfterUpgrade(etcd+"3.5.24-0", etcd+"3.5.21-0")).To(Equal(etcd + "3.5.24-0"))
	g.Expect(EtcdAfterUpgrade(etcd+"3.5.3-0", etcd+"3.5.21-0")).To(Equal(etcd + "3.5.21-0"))
	g.Expect(EtcdAfterUpgrade("", etcd+"3.5.21-0")).To(Equal(etcd + "3.5.21-0"))
}
