package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFailedWaitSaysWhatItLastSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		err := For(t.Context(), "etcd", time.Second, time.Minute, func(ctx context.Context) error {
			if calls++; calls < 3 {
				return errors.New("no leader")
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if want := "waiting for etcd: no leader after 1m0s"; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	})
}
