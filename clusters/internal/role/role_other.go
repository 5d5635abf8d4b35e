//go:build !linux

package role

import "errors"

func inMemory(string) (int, error) { return 0, errors.ErrUnsupported }
