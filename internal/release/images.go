package release

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Registry is where Kubernetes has moved its images to.
const Registry = "registry.k8s.io"

// Registry is where this release's kubeadm looks for images. The move was backported to three release lines.
func (v Version) Registry() string {
	since, backported := map[int]int{22: 17, 23: 15, 24: 9}[v.Minor]
	if v.AtLeast(25) || backported && v.Patch >= since {
		return Registry
	}
	return "k8s.gcr.io"
}

// EtcdAfterUpgrade is the image that kubeadm leaves in etcd's manifest. It never lowers etcd, and still succeeds.
func EtcdAfterUpgrade(before, target string) string {
	tag := func(image string) (*version.Version, error) {
		_, tag, _ := strings.Cut(path.Base(image), ":")
		return version.ParseSemantic(tag)
	}
	from, fromErr := tag(before)
	to, toErr := tag(target)
	if fromErr == nil && toErr == nil && to.LessThan(from) {
		return before
	}
	return target
}
