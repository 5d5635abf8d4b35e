package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "scaleWorkers", Fields: "replicas [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Sets the MachineDeployment's replicas to another number, from 0 to 3, then waits as `waitMachines` does. The oldest workers go first.",
	}, func(a fields) ScaleWorkers {
		replicas := a.Required("replicas")
		a.Demand(replicas, func(s scenario.Scope) error {
			if c := s.Cluster; c.Managed() && c.Workers+c.LaterWorkers == 0 {
				return errNoWorker
			}
			return nil
		})
		return ScaleWorkers{replicas.Integer(1, 0, scenario.MaxWorkers), patience(a)}
	})
}

var errNoWorker = errors.New("the cluster never has a worker")

type ScaleWorkers struct {
	Replicas int
	Patience time.Duration
}

func (a ScaleWorkers) String() string {
	return fmt.Sprintf("ask for %s%s", scenario.Plural(int64(a.Replicas), "worker"), andWait(a.Patience))
}

func (a ScaleWorkers) Add(_, workers *scenario.Pool) { workers.Scale(a.Replicas) }

func (a ScaleWorkers) fault(e env) Fault { return &scaleWorkers{cluster: e.Managed, want: a.Replicas} }

func (a ScaleWorkers) await(ctx context.Context, e env) error {
	_, err := WaitMachines{a.Patience}.run(ctx, e)
	return err
}

type scaleWorkers struct {
	cluster clusters.Managed
	want    int
	// before is nil until it has been read.
	before *int
}

func (s *scaleWorkers) Inject(ctx context.Context, _ io.Writer) error {
	seen, err := s.cluster.ControlPlane(ctx)
	if err != nil {
		return err
	}
	if s.before = &seen.Workers.Replicas; *s.before == s.want {
		return fmt.Errorf("the MachineDeployment asks for %d already", s.want)
	}
	return s.cluster.Scale(ctx, clusters.Worker, s.want)
}

func (s *scaleWorkers) Heal(ctx context.Context, _ io.Writer) error {
	if s.before == nil {
		return nil
	}
	return s.cluster.Scale(ctx, clusters.Worker, *s.before)
}

func (s *scaleWorkers) Confirm(ctx context.Context) (string, error) { return s.asksFor(ctx, s.want) }

func (s *scaleWorkers) ConfirmHealed(ctx context.Context) (string, error) {
	return s.asksFor(ctx, *s.before)
}

func (s *scaleWorkers) asksFor(ctx context.Context, replicas int) (string, error) {
	seen, err := s.cluster.ControlPlane(ctx)
	if err != nil || seen.Workers.Replicas != replicas {
		return "", cmp.Or(err, errors.New("the MachineDeployment asks for another number"))
	}
	return fmt.Sprintf("the MachineDeployment asks for %d", replicas), nil
}

func (a ScaleWorkers) shell(q *quoter) Commands {
	do := q.on(OnHost, `kubectl scale `+theWorkers+` --replicas %s`, fmt.Sprint(a.Replicas))
	return Commands{Do: append(do, WaitMachines{a.Patience}.shell(q).Do...)}
}
