package scenario

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relapse/relapse/internal/release"
)

func TestWithVersions(t *testing.T) {
	plan := mustParse(t, sample(t, "cases")).Plans[0]
	before := plan.Describe()
	for _, test := range []struct{ from, to, want string }{
		{"", "", "v1.33.4 [v1.34.3]"},
		{"1.34.0", "", "v1.34.0 [v1.34.3]"},
		{"v1.30.1", "v1.31.2", "v1.30.1 [v1.31.2]"},
		{"1.30", "", `backup@old: the release to start from: "1.30" is not a full release such as v1.33.4`},
		{"", "latest", `backup@old: the release to upgrade to: "latest" is not a full release such as v1.33.4`},
		{"v1.22.0", "v1.23.0", "backup@old: v1.22.0 is too old; Kubernetes 1.23 or later is needed"},
		{"", "v1.33.0", "backup@old: the upgrade from v1.33.4 to v1.33.0 goes down"},
		{"v1.29.0", "v1.30.0", "backup@old: timeouts.upgradeManifests needs every target to be v1.31.0 or later; kubeadm v1.30.0 has a fixed 5m"},
	} {
		changed, err := plan.WithVersions(test.from, test.to)
		if err != nil {
			refused(t, err, test.want)
		} else {
			equal(t, fmt.Sprint(changed.Cluster.Kubernetes, changed.Targets()), test.want)
		}
		equal(t, plan.Describe(), before)
	}
}

func TestWithVersionsNeedsOneTarget(t *testing.T) {
	plan := mustParse(t, sample(t, "minimal", "arrange: []", "arrange: [{kubeadmUpgrade: {to: v1.33.9}}]")).Plans[0]
	equal(t, plan.Targets(), []release.Version{v1(33, 9), v1(34, 3)})
	_, err := plan.WithVersions("", "v1.34.0")
	refused(t, err, "manifest-backup: cannot set the upgrade target to v1.34.0: the plan has 2 targets, not exactly one")
}

// Writing two releases into a file and overriding them later obey the same rule and give the same plan.
func TestOverrideEqualsEdit(t *testing.T) {
	seed(t)
	text := sample(t, "minimal")
	plan := mustParse(t, text).Plans[0]
	rapid.Check(t, func(t *rapid.T) {
		from := v1(rapid.IntRange(21, 36).Draw(t, "minor"), rapid.IntRange(0, 2).Draw(t, "patch"))
		to := v1(from.Minor+rapid.IntRange(-1, 2).Draw(t, "hop"), rapid.IntRange(0, 2).Draw(t, "target patch"))
		valid := from.Minor >= 23 && (to.Minor == from.Minor+1 || to.Minor == from.Minor && to.Patch > from.Patch)

		edited, parseErr := Parse("s.yaml", []byte(strings.NewReplacer("v1.33.4", from.String(), "v1.34.3", to.String()).Replace(text)))
		overridden, overrideErr := plan.WithVersions(from.String(), to.String())
		if (parseErr == nil) != valid || (overrideErr == nil) != valid {
			t.Fatalf("valid is %t, but Parse gave %v and WithVersions %v", valid, parseErr, overrideErr)
		}
		if valid && edited.Plans[0].Describe() != overridden.Describe() {
			t.Fatalf("edited:\n%s\noverridden:\n%s", edited.Plans[0].Describe(), overridden.Describe())
		}
	})
}

// seed makes a property test draw the same values each time, unless -rapid.seed asks for others.
func seed(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}
