package disk

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// killed reports whether thread is dying. Whatever ends a process, be it a
// fatal signal or another thread's exit, makes SIGKILL pending on each thread.
func killed(thread uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return false
	}
	for line := range strings.Lines(string(status)) {
		if mask, ok := strings.CutPrefix(line, "SigPnd:"); ok {
			pending, err := strconv.ParseUint(strings.TrimSpace(mask), 16, 64)
			return err == nil && pending&(1<<(syscall.SIGKILL-1)) != 0
		}
	}
	return false
}
