// Package wait waits for conditions. A wait that fails says what it last saw.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type slowdownKey struct{}

// WithSlowdown stretches each limit below ctx by a factor.
func WithSlowdown(ctx context.Context, factor int) context.Context {
	return context.WithValue(ctx, slowdownKey{}, factor)
}

// Slowdown is 1 unless WithSlowdown has set it.
func Slowdown(ctx context.Context) int {
	factor, _ := ctx.Value(slowdownKey{}).(int)
	return max(factor, 1)
}

// Stretch fits one of relapse's own limits to the host. A period that a verdict speaks of is no such limit.
func Stretch(ctx context.Context, limit time.Duration) time.Duration {
	return limit * time.Duration(Slowdown(ctx))
}

// Within is context.WithTimeout for such a limit.
func Within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, Stretch(ctx, limit))
}

// For calls check until it returns nil, or until limit has passed or ctx ends.
func For(ctx context.Context, what string, interval, limit time.Duration, check func(context.Context) error) error {
	ctx, cancel := Within(ctx, limit)
	defer cancel()
	return Until(ctx, what, interval, check)
}

// Until is For with no limit but ctx's.
func Until(ctx context.Context, what string, interval time.Duration, check func(context.Context) error) error {
	return Woken(ctx, what, interval, nil, check)
}

// Value is Until for a check that finds something.
func Value[T any](ctx context.Context, what string, interval time.Duration, find func(context.Context) (T, error)) (found T, err error) {
	err = Until(ctx, what, interval, func(ctx context.Context) (err error) {
		found, err = find(ctx)
		return err
	})
	return found, err
}

type giveUp struct{ error }

// GiveUp is the error of a check that can no longer pass. The wait ends with err at once.
func GiveUp(err error) error { return giveUp{err} }

type notBefore struct {
	error
	due time.Time
}

// NotBefore is the error of a check that may pass at a known time, at which it is then made again.
func NotBefore(due time.Time, err error) error { return notBefore{err, due} }

// Woken is Until that also checks whenever wake delivers.
func Woken(ctx context.Context, what string, interval time.Duration, wake <-chan struct{}, check func(context.Context) error) error {
	start := time.Now()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var last error
	for {
		err := check(ctx)
		if final, ok := errors.AsType[giveUp](err); ok || err == nil {
			return final.error
		}
		// A check that the deadline cut short saw nothing worth reporting.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		var due <-chan time.Time
		if early, ok := errors.AsType[notBefore](err); ok {
			due = time.After(time.Until(early.due))
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w after %s", what, last, time.Since(start).Round(time.Second))
		case <-ticker.C:
		case <-wake:
		case <-due:
		}
	}
}

// Pass lets time pass, so that observers can show what stays true. It is no way to wait for a condition.
func Pass(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Every calls work now and at each tick, until ctx ends. A slow call skips ticks.
func Every(ctx context.Context, interval time.Duration, work func()) {
	for tick := time.Tick(interval); ctx.Err() == nil; {
		work()
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}
