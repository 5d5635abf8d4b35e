package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
)

// peakOf returns the most resident memory that this process had during work, in MB. Both ways run in it, so the
// kernel's high-water mark is set back first.
func peakOf(work func() error) (float64, error) {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, mark, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(mark, &kibibytes); err != nil {
		return 0, fmt.Errorf("reading VmHWM: %w", err)
	}
	return rounded(kibibytes * 1024 / 1e6), nil
}
