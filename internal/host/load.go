package host

import (
	"context"
	"math"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/relapse/relapse/internal/wait"
)

// BusyCores measures how many cores are at work over the next window. It is infinite where that cannot be seen, as with
// an engine on another machine.
func BusyCores(ctx context.Context, window time.Duration) float64 {
	if !EngineIsElsewhere() {
		if percent, err := cpu.PercentWithContext(ctx, window, false); err == nil && len(percent) == 1 {
			return percent[0] / 100 * float64(runtime.NumCPU())
		}
	}
	_ = wait.Pass(ctx, window) // The caller looks at ctx itself.
	return math.Inf(1)
}
