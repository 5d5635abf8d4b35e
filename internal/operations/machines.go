package operations

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/wait"
)

// AwaitMachines waits until KCP has its replicas, all current and ready, and says what they are. It gives up once no
// Machine has come, gone or entered another phase for patience.
func AwaitMachines(ctx context.Context, cluster clusters.Managed, patience time.Duration) (last string, err error) {
	var stalled error
	moved := time.Now()
	err = wait.Until(ctx, "the Machines", 2*time.Second, func(ctx context.Context) error {
		seen, err := cluster.ControlPlane(ctx)
		if err != nil {
			return err
		}
		if now := seen.String(); now != last {
			last, moved = now, time.Now()
		}
		if err = seen.Converged(); err != nil && time.Since(moved) >= patience {
			stalled = fmt.Errorf("the Machines have stood still for %s: %w", patience, err)
			return nil
		}
		return err
	})
	if stalled != nil {
		return "", stalled
	}
	return last, err
}
