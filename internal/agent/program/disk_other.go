//go:build !linux

package program

import (
	"context"
	"errors"
)

func serveDisk(context.Context, string, string, string, string) error { return errors.ErrUnsupported }
