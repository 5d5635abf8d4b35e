package release

import "testing"

func TestOnlyAFullReleaseParses(t *testing.T) {
	for _, text := range []string{"v1.33.4", "1.33.4"} {
		if got, err := Parse(text); err != nil || got != (Version{1, 33, 4}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1.33", "1.33.4.1", " v1.33.4", "v1.33.4\n", "vv1.33.4", "v1.033.4", "v1.33.4-rc.1", "v1.33.4+a", "v1.33.10000"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
