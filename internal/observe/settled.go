package observe

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

const (
	// LookInterval is for what the API's watches do not show, such as a container or DNS.
	LookInterval = 2 * time.Second
	// RestLimit is long because controllers that lost their leases come back only after a crash back-off.
	RestLimit = 5 * time.Minute
)

// AwaitChange looks whenever a Node or a pod changes, and at each interval.
func AwaitChange(ctx context.Context, cluster *access.Cluster, what string, interval time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return wait.Woken(ctx, what, interval, Changes(ctx, cluster), check)
}

// AwaitSettled waits until every look for the length of quiet has shown the same settled control plane,
// and returns its fingerprint.
func AwaitSettled(ctx context.Context, cluster *access.Cluster, ownKubelet bool, quiet time.Duration) (last string, err error) {
	var since time.Time
	err = AwaitChange(ctx, cluster, "the control plane to settle", LookInterval, func(ctx context.Context) error {
		state := Glance(ctx, cluster)
		state.OwnKubelet = ownKubelet
		fingerprint, err := verdict.Settled(state)
		if err != nil || fingerprint != last {
			last, since = fingerprint, state.Time
		}
		if calm := state.Time.Sub(since); err == nil && calm < quiet {
			return wait.NotBefore(since.Add(quiet), fmt.Errorf("it has been unchanged for only %s of %s", calm.Round(time.Second), quiet))
		}
		return err
	})
	return last, err
}
