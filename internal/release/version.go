// Package release names Kubernetes releases and the components they are made of. It imports nothing of relapse.
package release

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a Kubernetes release.
type Version struct{ Major, Minor, Patch int }

// Parse reads a full version, with or without its leading v.
func Parse(text string) (Version, error) {
	// The bound keeps a range of releases small enough to list.
	if parsed, err := version.ParseSemantic(text); err == nil && max(parsed.Major(), parsed.Minor(), parsed.Patch()) < 10000 {
		v := Version{int(parsed.Major()), int(parsed.Minor()), int(parsed.Patch())}
		// The parser also takes spaces, pre-releases and builds, none of which names a release.
		if v.String() == "v"+strings.TrimPrefix(text, "v") {
			return v, nil
		}
	}
	return Version{}, fmt.Errorf("%q is not a full release such as v1.33.4", text)
}

func (v Version) String() string { return fmt.Sprintf("v%d.%d.%d", v.Major, v.Minor, v.Patch) }

// Compare orders versions as cmp.Compare does.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// AtLeast reports whether v belongs to the release line 1.minor or a later one.
func (v Version) AtLeast(minor int) bool { return v.Compare(Version{1, minor, 0}) >= 0 }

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
