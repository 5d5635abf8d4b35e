package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerOperation(kind{Name: "waitMachines", Fields: "[patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Waits until Cluster API has its Machines, all current and ready. After a `rollout` it rolls the workers once the control plane is done. It fails once no Machine has come, begun to be deleted, gone or entered another phase for `patience`, which is at least 10s.",
	}, func(a fields) WaitMachines { return WaitMachines{patience(a)} })
}

// WaitMachines waits until Cluster API has its Machines, all current and ready. It fails once none has come, gone or
// entered another phase for Patience.
type WaitMachines struct{ Patience time.Duration }

func (a WaitMachines) String() string {
	return fmt.Sprintf("wait for the Machines unless they stand still for %s", scenario.Short(a.Patience))
}

func andWait(patience time.Duration) string {
	if patience == 0 {
		return ""
	}
	return ", and " + WaitMachines{patience}.String()
}

// patience is zero for a step that does not wait.
func patience(a fields) time.Duration {
	a.NeedsMachines()
	field := a.Optional("patience")
	if wait := a.Optional("wait"); wait.Given() && !wait.Boolean() {
		if field.Given() && !wait.Flawed() {
			field.Failf("patience has no meaning with wait: false; give it to a later waitMachines")
		}
		return 0
	}
	return field.DurationAtLeast(5*time.Minute, 10*time.Second)
}

// run waits for nothing without patience.
func (a WaitMachines) run(ctx context.Context, e env) (string, error) {
	if a.Patience == 0 {
		return "", nil
	}
	last, moved := "", time.Now()
	return wait.Value(ctx, "the Machines", time.Second, func(ctx context.Context) (string, error) {
		look, cancel := wait.Within(ctx, 10*time.Second)
		defer cancel()
		seen, err := e.Managed.ControlPlane(look)
		if err != nil && time.Since(moved) >= a.Patience {
			return "", wait.GiveUp(fmt.Errorf("no Machine was seen to move for %s, and now they cannot be read: %w", a.Patience, err))
		} else if err != nil {
			return "", err
		}
		if now := seen.String(); now != last {
			last, moved = now, time.Now()
		}
		if to := e.workersTo.Load(); to != nil && seen.Workers != nil && seen.Workers.Version != to.String() && seen.Behind("KCP") == nil {
			if err := e.Managed.RolloutWorkers(ctx, *to); err != nil {
				return "", wait.GiveUp(err)
			}
			return "", errors.New("the workers have yet to roll")
		}
		if err = seen.Converged(); err != nil && time.Since(moved) >= a.Patience {
			return "", wait.GiveUp(fmt.Errorf("the Machines have stood still for %s: %w", a.Patience, err))
		}
		return last, err
	})
}

func (a WaitMachines) shell(q *quoter) Commands {
	if a.Patience == 0 {
		return Commands{}
	}
	var workers []Block
	for _, step := range append(q.earlier(), q.step) {
		if rollout, is := step.Action.(Rollout); is && !rollout.SkipWorkers && q.Plan.Cluster.Workers+q.Plan.Cluster.LaterWorkers > 0 {
			patch := fmt.Sprintf("spec: {template: {spec: {version: %s, infrastructureRef: {name: %s}}}}", rollout.To, rollout.To.Name())
			workers = q.on(OnHost, "wait_machines %s "+theControlPlane+"\nkubectl patch "+theWorkers+" --type merge -p %s", wholeSeconds(a.Patience), patch)
		}
	}
	return Commands{Do: append(workers, q.on(OnHost, `wait_machines %s`, wholeSeconds(a.Patience))...)}
}
