package evidence

import "testing"

func TestAMachineMovesWhenItsDeletionBeginsAndNotWhenItsPhaseFollows(t *testing.T) {
	const want = "cp-0 (v1.29.4, Deleting)"
	for _, phase := range []string{"Running", "Deleting"} {
		pool := Pool{Machines: []Machine{{Name: "cp-0", Version: "v1.29.4", Phase: phase, Deleting: true}}}
		if got := pool.String(); got != want {
			t.Errorf("in the phase %s: got %q, want %q", phase, got, want)
		}
	}
}
