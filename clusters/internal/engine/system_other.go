//go:build !linux

package engine

import (
	"errors"
	"syscall"
)

// Open refuses other systems before it comes to these.

func ownNamespaces() *syscall.SysProcAttr { return nil }

func socketPair() ([2]int, error) { return [2]int{}, errors.ErrUnsupported }
