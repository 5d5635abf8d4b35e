//go:build !linux

package hold

import (
	"context"
	"errors"
)

// Run is only for nodes, which run Linux.
func Run(context.Context, string, []string) (int, error) { return 0, errors.ErrUnsupported }
