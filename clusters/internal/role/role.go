// Package role lets relapse run its own executable as a helper, in whichever program has imported it.
//
// A helper takes over in init, before that program's main. Arguments and variables are the program's own, and are
// inherited, so they must not set that off. What does is a file in memory, with the role's name, as descriptor 3.
package role

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

const (
	descriptor = 3
	path       = "/proc/self/fd/3"
)

// Give makes cmd take a role. The caller closes the file once cmd has started.
func Give(cmd *exec.Cmd, name string, settings []byte) (*os.File, error) {
	fd, err := inMemory(name)
	if err != nil {
		return nil, fmt.Errorf("making a file in memory for %s: %w", name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	if _, err := file.Write(settings); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	cmd.ExtraFiles = []*os.File{file}
	return file, nil
}

// Given reports whether this process has a role, and with which settings. Its children inherit that until Drop.
func Given(name string) (settings []byte, given bool) {
	if link, _ := os.Readlink(path); link != "/memfd:"+name+" (deleted)" {
		return nil, false
	}
	// Opening it anew gives an offset that no other process moves. Settings that are cut short fail as they are parsed.
	settings, _ = os.ReadFile(path)
	return settings, true
}

// Drop keeps the role from the programs that this process starts or becomes.
func Drop() { unix.CloseOnExec(descriptor) }
