// Package release names Kubernetes releases and the components they are made of. It imports nothing of relapse.
package release

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/mod/semver"
	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a Kubernetes release, a prerelease or a build between two of those.
type Version struct {
	Major, Minor, Patch int
	// Suffix is all that follows the numbers, such as -rc.1 or -alpha.1.23+0a1b2c3d-dirty.
	Suffix string `json:",omitempty"`
}

// maxSuffix keeps a version short enough for an image's tag and an object's name.
const maxSuffix = 48

// Parse reads a full version, with or without its leading v.
func Parse(text string) (Version, error) {
	// The bound keeps a range of releases small enough to list.
	if parsed, err := version.ParseSemantic(text); err == nil && max(parsed.Major(), parsed.Minor(), parsed.Patch()) < 10000 {
		v := Version{Major: int(parsed.Major()), Minor: int(parsed.Minor()), Patch: int(parsed.Patch())}
		// The parser also takes spaces.
		suffix, exact := strings.CutPrefix("v"+strings.TrimPrefix(text, "v"), v.String())
		if v.Suffix = suffix; exact && len(suffix) <= maxSuffix && semver.IsValid(v.String()) {
			return v, nil
		}
	}
	return Version{}, fmt.Errorf("%q is not a full release such as v1.33.4", text)
}

func (v Version) String() string {
	return fmt.Sprintf("v%d.%d.%d%s", v.Major, v.Minor, v.Patch, v.Suffix)
}

// Name is the version as part of an image's tag or an object's name.
func (v Version) Name() string { return strings.ToLower(strings.ReplaceAll(v.String(), "+", "-")) }

// Prerelease reports whether kubeadm takes it for unstable.
func (v Version) Prerelease() bool { return strings.HasPrefix(v.Suffix, "-") }

// Compare orders versions as cmp.Compare does. A prerelease comes before its release.
func (v Version) Compare(other Version) int { return semver.Compare(v.String(), other.String()) }

// AtLeast reports whether v belongs to the release line 1.minor or a later one.
func (v Version) AtLeast(minor int) bool { return v.Major > 1 || v.Major == 1 && v.Minor >= minor }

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

// stopovers are the patch releases that conda-forge has, or that have been built from their modules.
var stopovers = map[int]int{24: 3, 25: 3, 29: 4, 30: 3, 31: 4, 32: 3, 33: 4, 34: 3, 36: 3, 37: 2}

// Stopover is the release of a line that an upgrade passes through if none is named.
func Stopover(minor int) Version { return Version{Major: 1, Minor: minor, Patch: stopovers[minor]} }
