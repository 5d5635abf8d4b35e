package providers

import (
	"testing"
	"time"

	"github.com/relapse/relapse/internal/wait"
)

func TestASlowHostHasLongerOutsideARunToo(t *testing.T) {
	t.Setenv("RELAPSE_SLOWDOWN", "7")
	if got := wait.Stretch(stretched(t.Context()), 10*time.Second); got != 70*time.Second {
		t.Errorf("10s became %s", got)
	}
}
