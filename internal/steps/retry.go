package steps

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

const (
	// comebackLimit is how long a control plane gets to come back before a retry, beside its containers' crash back-off.
	comebackLimit = 90 * time.Second
	// usualBackOff is what upstream's has grown to after five crashes.
	usualBackOff = 3 * time.Minute
)

// BeforeRetry does what an operator would before taking a failed step again. A join has to be reset first, as kubeadm
// says. Its error is for a cluster that has not come back.
func (x *Executor) BeforeRetry(ctx context.Context, step scenario.Step, log io.Writer) (err error) {
	ctx, cancel := wait.Within(ctx, comebackLimit+cmp.Or(x.Plan.TimeoutsInForce().CrashBackOff, usualBackOff))
	defer cancel()
	switch action := step.Action.(type) {
	case Join:
		if node := x.Node(action.Node); node != nil && node.Role() != clusters.Spare {
			_, err = Reset{action.Node}.run(ctx, env{Executor: x, step: step, log: log})
		}
	case Reset:
		// The node is half gone, so the cluster cannot come to rest.
		return nil
	}
	_, unsettled := observe.AwaitSettled(ctx, x.Cluster, kubeletQuiet)
	return errors.Join(err, unsettled)
}
