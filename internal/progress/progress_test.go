package progress

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLongWorkShowsItsStepAndItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := New(&out).Do("upgrade", func() error {
			<-time.After(70 * time.Second)
			return errors.New("first\nsecond")
		})
		want := "[00:00] upgrade ...\n[00:30] upgrade: still running (30s)\n[01:00] upgrade: still running (1m0s)\n[01:10] upgrade: failed (1m10s): first\n"
		if err == nil || out.String() != want {
			t.Errorf("got %q, %v", out.String(), err)
		}
	})
}
