// Package together runs the parts of a set-up side by side. The first that fails stops the others.
package together

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Map returns what work gives for each item, in their order.
func Map[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// Each does the same for work that has no result.
func Each[In any](ctx context.Context, inputs []In, work func(context.Context, In) error) error {
	_, err := Map(ctx, inputs, func(ctx context.Context, input In) (struct{}, error) { return struct{}{}, work(ctx, input) })
	return err
}
