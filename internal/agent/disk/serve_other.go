//go:build !linux

package disk

import (
	"context"
	"errors"
	"fmt"
)

// Serve works only on Linux. A Change can be sent from anywhere.
func Serve(ctx context.Context, backing, mountpoint, control string, ready func()) error {
	return fmt.Errorf("a faulty disk needs Linux: %w", errors.ErrUnsupported)
}
