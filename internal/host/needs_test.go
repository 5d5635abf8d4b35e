package host

import "testing"

func TestEachLackIsNamed(t *testing.T) {
	facts, features := Facts{CPUs: 2, MemoryMiB: 7800}, []string{"fuse"}
	if err := (Needs{CPUs: 2, MemoryMiB: 8192, Features: features}).unmet(facts, features); err != nil {
		t.Error(err)
	}
	err := Needs{CPUs: 4, MemoryMiB: 16384, Features: []string{"fuse", "ipv6"}}.unmet(facts, features)
	if want := "the host lacks 4 CPUs (it has 2), 16384 MiB of memory (it has 7800), ipv6"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
