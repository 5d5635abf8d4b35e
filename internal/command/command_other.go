//go:build !linux

package command

import (
	"errors"
	"os/exec"
	"syscall"
)

func signalOnOurDeath(*exec.Cmd, syscall.Signal) {}

// Isolate keeps the command from starting, as only Linux has namespaces.
func Isolate(cmd *exec.Cmd) { cmd.Err = errors.ErrUnsupported }
