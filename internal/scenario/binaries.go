package scenario

import (
	"fmt"
	"slices"

	"github.com/relapse/relapse/internal/release"
)

// WithBinary returns the plan with a user's build in it. A release that only the remedy reaches will not do, as
// the control could not show that the build ran.
func (p Plan) WithBinary(binary release.Binary) (Plan, error) {
	releases := append([]release.Version{p.Cluster.Kubernetes}, targets(slices.Concat(p.Arrange, p.Trigger))...)
	if binary.IsManager() {
		releases = []release.Version{p.Cluster.ClusterAPI}
	}
	if binary.Last {
		binary.Release = releases[len(releases)-1]
	}
	switch {
	case binary.IsManager() && !p.Cluster.Managed():
		return p, fmt.Errorf("%s has no Cluster API, so it would never run %s", p.ID(), binary.Name)
	case !slices.Contains(releases, binary.Release):
		return p, fmt.Errorf("%s never runs %s of %s in its control arm (valid: %s)", p.ID(), binary.Name, binary.Release, List(Each(releases, release.Version.String)))
	case binary.Release == p.Cluster.Kubernetes && p.Cluster.Versions[binary.Name] != "":
		return p, fmt.Errorf("%s starts with %s %s, so it cannot also start with a build of yours", p.ID(), binary.Name, p.Cluster.Versions[binary.Name])
	case slices.Contains(p.Own(binary.Release), binary.Name):
		return p, fmt.Errorf("%s of %s is given twice", binary.Name, binary.Release)
	}
	p.Binaries = append(slices.Clip(p.Binaries), binary)
	return p, nil
}

// Own names the components of a release that are the user's builds.
func (p Plan) Own(version release.Version) (names []string) {
	for _, binary := range p.Binaries {
		if binary.Release == version {
			names = append(names, binary.Name)
		}
	}
	return names
}

// OwnKubelet reports whether a kubelet is a user's build.
func (p Plan) OwnKubelet() bool {
	return slices.ContainsFunc(p.Binaries, func(binary release.Binary) bool { return binary.Name == "kubelet" })
}
