package images

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/relapse/relapse/internal/wait"
)

var (
	// compiling admits one build at a time. Each uses every core, and two at once would both compile what they share.
	compiling = semaphore.NewWeighted(1)
	// urgent counts the builds under way that go before the others.
	urgent atomic.Int32
)

type urgentKey struct{}

// first marks the builds that a node image waits for. Loading it takes one core, so the others compile meanwhile.
func first(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// announce holds the other builds back, if this one goes first.
func announce(ctx context.Context) (done func()) {
	if ctx.Value(urgentKey{}) == nil {
		return func() {}
	}
	urgent.Add(1)
	return func() { urgent.Add(-1) }
}

func inTurn(ctx context.Context, compile func() error) error {
	err := wait.Until(ctx, "the node's programs", 100*time.Millisecond, func(context.Context) error {
		if ctx.Value(urgentKey{}) == nil && urgent.Load() > 0 {
			return errors.New("they are still being built")
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := compiling.Acquire(ctx, 1); err != nil {
		return err
	}
	defer compiling.Release(1)
	return compile()
}
