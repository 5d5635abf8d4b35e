//go:build !linux

package disk

import (
	"context"
	"errors"
	"fmt"
)

// Serve works only on Linux. Add and Remove work anywhere.
func Serve(ctx context.Context, backing, mountpoint, control string, ready func()) error {
	return fmt.Errorf("a faulty disk needs Linux: %w", errors.ErrUnsupported)
}
