package wait

import (
	"context"
	"errors"
	"slices"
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

func TestAWaitLooksWhenWokenAndWhenDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, wake := time.Now(), make(chan struct{})
		time.AfterFunc(time.Second, func() { wake <- struct{}{} })
		var looks []time.Duration
		err := Woken(t.Context(), "it", time.Hour, wake, func(context.Context) error {
			if looks = append(looks, time.Since(start)); len(looks) == 3 {
				return nil
			}
			return NotBefore(start.Add(time.Minute), errors.New("not yet"))
		})
		if err != nil || !slices.Equal(looks, []time.Duration{0, time.Second, time.Minute}) {
			t.Errorf("got %v, %v", looks, err)
		}
	})
}

func TestALimitIsStretchedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for factor, want := range map[int]time.Duration{0: time.Minute, 1: time.Minute, 8: 8 * time.Minute} {
			start := time.Now()
			err := For(WithSlowdown(t.Context(), factor), "etcd", time.Second, time.Minute, func(context.Context) error { return errors.New("no leader") })
			if took := time.Since(start); err == nil || took != want {
				t.Errorf("with a factor of %d: got %v after %s, want an error after %s", factor, err, took, want)
			}
		}
	})
}
