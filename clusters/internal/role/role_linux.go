package role

import "golang.org/x/sys/unix"

func inMemory(name string) (int, error) { return unix.MemfdCreate(name, unix.MFD_CLOEXEC) }
