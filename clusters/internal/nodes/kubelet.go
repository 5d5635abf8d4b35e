package nodes

import (
	"fmt"
	"time"
)

// KubeletTimers is the lines of a KubeletConfiguration that set these. Zero keeps the kubelet's default.
func KubeletTimers(fileCheck, sync time.Duration) (lines string) {
	if fileCheck > 0 {
		lines += fmt.Sprintf("fileCheckFrequency: %s\n", fileCheck)
	}
	if sync > 0 {
		lines += fmt.Sprintf("syncFrequency: %s\n", sync)
	}
	return lines
}
