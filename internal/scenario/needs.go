package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/release"
)

// Needs is what a case cannot run without.
type Needs struct {
	host.Needs
	// Lines are the release lines, such as v1.33, at which a matrix may start it. Without any, it may start at all.
	Lines []string
}

var (
	needsFields = []string{"cpus", "memory", "features", "releaseLines"}
	releaseLine = regexp.MustCompile(`^v?1\.[0-9]+$`)
)

func (v value) needs(fallback Needs) Needs {
	if !v.given() {
		return fallback
	}
	m := v.mapping("field", needsFields...)
	var needs Needs
	needs.CPUs = m.optional("cpus").integer(0, 1, 1024)
	needs.MemoryMiB = uint64(m.optional("memory").size(0, 1<<30, 1<<40)) >> 20
	for _, feature := range m.optional("features").items("a feature") {
		needs.Features = append(needs.Features, feature.oneOf(host.Features()...))
	}
	for _, item := range m.optional("releaseLines").items("a release line") {
		line := item.prose()
		if !releaseLine.MatchString(line) {
			item.failf("%q is no release line: want one such as v1.33", line)
		}
		needs.Lines = append(needs.Lines, "v"+strings.TrimPrefix(line, "v"))
	}
	return needs
}

// Allows reports whether a matrix may start the case at a release.
func (n Needs) Allows(start release.Version) bool {
	return len(n.Lines) == 0 || slices.Contains(n.Lines, fmt.Sprintf("v%d.%d", start.Major, start.Minor))
}
