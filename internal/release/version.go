// Package release names Kubernetes releases and the components they are made of. It imports nothing of relapse.
package release

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a Kubernetes release.
type Version struct{ Major, Minor, Patch int }

var versionPattern = regexp.MustCompile(`^v?(0|[1-9]\d{0,3})\.(0|[1-9]\d{0,3})\.(0|[1-9]\d{0,3})$`)

// Parse reads a full version, with or without its leading v.
func Parse(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a full release such as v1.33.4", text)
	}
	var parts [3]int
	for i := range parts {
		parts[i], _ = strconv.Atoi(match[i+1]) // The pattern admits only short runs of digits.
	}
	return Version{parts[0], parts[1], parts[2]}, nil
}

func (v Version) String() string { return fmt.Sprintf("v%d.%d.%d", v.Major, v.Minor, v.Patch) }

// Compare orders versions as cmp.Compare does.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// AtLeast reports whether v belongs to the release line 1.minor or a later one.
func (v Version) AtLeast(minor int) bool { return v.Compare(Version{1, minor, 0}) >= 0 }
