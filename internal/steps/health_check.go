package steps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "healthCheck", Fields: "of [unreadyFor=5m] [startup=10m] [replaces=1]", Deadline: time.Minute,
		Doc: "`capd` only. Adds a MachineHealthCheck `of` each `control-plane` or each `worker`, once for either. It has a Machine replaced whose Node is not Ready for `unreadyFor`, or that has no Node after `startup`, which is at least 30s. The cluster gets room for `replaces` more Machines, at most 5.",
	}, func(a fields) HealthCheck {
		a.NeedsMachines()
		of := a.Required("of")
		check := HealthCheck{clusters.HealthCheck{
			Of:         clusters.Role(of.OneOf(string(clusters.ControlPlane), string(clusters.Worker))),
			UnreadyFor: a.Optional("unreadyFor").DurationAtLeast(5*time.Minute, time.Second).Round(time.Second),
			Startup:    a.Optional("startup").DurationAtLeast(10*time.Minute, 30*time.Second).Round(time.Second),
		}, a.Optional("replaces").Integer(1, 0, scenario.MaxControlPlanes)}
		a.Demand(of, func(s scenario.Scope) error {
			scales := func(step scenario.Step) bool { return step.Kind == "scaleWorkers" }
			if check.Of == clusters.Worker && s.Cluster.Workers == 0 && !slices.ContainsFunc(s.Steps(), scales) {
				return errNoWorker
			}
			return nil
		})
		a.DemandOfSteps(of, func(s scenario.Scope) error {
			for _, step := range s.Earlier {
				if earlier, is := step.Action.(HealthCheck); is && earlier.Of == check.Of {
					return fmt.Errorf("step %d has added a healthCheck of each %s already", step.Number, check.Of)
				}
			}
			return nil
		})
		return check
	})
}

type HealthCheck struct {
	clusters.HealthCheck
	Replaces int
}

func (a HealthCheck) String() string {
	return fmt.Sprintf("have each %s replaced that is not Ready for %s, or has no Node after %s", a.Of, scenario.Short(a.UnreadyFor), scenario.Short(a.Startup))
}

func (a HealthCheck) Add(controlPlanes, workers *scenario.Pool) {
	scenario.Either(a.Of == clusters.Worker, workers, controlPlanes).Added += a.Replaces
}

func (a HealthCheck) run(ctx context.Context, e env) (string, error) {
	return "", e.Managed.AddHealthCheck(ctx, a.HealthCheck)
}
