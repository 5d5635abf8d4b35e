package release

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyAFullVersionParses(t *testing.T) {
	for text, suffix := range map[string]string{"v1.33.4": "", "1.33.4": "", "1.33.4-rc.1": "-rc.1", "v1.33.4-alpha.1.23+0a1b-dirty": "-alpha.1.23+0a1b-dirty"} {
		if got, err := Parse(text); err != nil || got != (Version{1, 33, 4, suffix}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "1.33", "1.33.4.1", " v1.33.4", "v1.33.4\n", "vv1.33.4", "v1.033.4", "v1.33.10000",
		"v1.33.4-", "v1.33.4-rc.1 ", "v1.33.4-../a", "v1.33.4-a;b", "v1.33.4-" + strings.Repeat("a", maxSuffix),
	} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestAPrereleaseComesBeforeItsReleaseAndBelongsToItsLine(t *testing.T) {
	ordered := []Version{{1, 36, 3, ""}, {1, 37, 0, "-alpha.1"}, {1, 37, 0, "-alpha.1.23+0a1b"}, {1, 37, 0, "-rc.2"}, {1, 37, 0, "-rc.10"}, {1, 37, 0, ""}}
	for i, version := range ordered {
		if at, found := slices.BinarySearchFunc(ordered, version, Version.Compare); at != i || !found {
			t.Errorf("%s sorts to place %d, want %d", version, at, i)
		}
		if version.AtLeast(37) != (i > 0) {
			t.Errorf("%s is in the wrong line", version)
		}
	}
}
