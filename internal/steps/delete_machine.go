package steps

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "deleteMachine", Fields: "node [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Deletes the node's Machine, which its owner replaces, then waits as `waitMachines` does.",
	}, func(a fields) DeleteMachine {
		return DeleteMachine{a.Node(), patience(a)}
	})
}

type DeleteMachine struct {
	Node     string
	Patience time.Duration
}

func (a DeleteMachine) String() string {
	return fmt.Sprintf("delete the Machine of %s%s", a.Node, andWait(a.Patience))
}

func (a DeleteMachine) Add(controlPlanes, workers *scenario.Pool) {
	scenario.Either(scenario.IsWorker(a.Node), workers, controlPlanes).Added++
}

func (a DeleteMachine) fault(e env) Fault { return deleteMachine{e.Managed, e.Node(a.Node)} }

func (a DeleteMachine) await(ctx context.Context, e env) error {
	_, err := WaitMachines{a.Patience}.run(ctx, e)
	return err
}

type deleteMachine struct {
	cluster clusters.Managed
	node    clusters.Node
}

func (d deleteMachine) Inject(ctx context.Context, _ io.Writer) error {
	return d.cluster.DeleteMachine(ctx, d.node)
}

func (d deleteMachine) Confirm(ctx context.Context) (string, error) {
	seen, err := d.cluster.ControlPlane(ctx)
	if machine, exists := seen.Find(d.node.Name()); exists && !machine.Deleting {
		return "", fmt.Errorf("the Machine of %s is not being deleted", d.node.Name())
	}
	return fmt.Sprintf("the Machine of %s is being deleted, or is gone", d.node.Name()), err
}

// Heal leaves the new Machine to the owner of the old one.
func (deleteMachine) Heal(context.Context, io.Writer) error { return nil }

func (d deleteMachine) ConfirmHealed(ctx context.Context) (string, error) {
	seen, err := d.cluster.ControlPlane(ctx)
	return "the Machines are " + seen.String(), cmp.Or(err, seen.Converged())
}

func (a DeleteMachine) shell(q *quoter) Commands {
	do := q.on(OnHost, `kubectl delete --wait=false machine `+nameOf(a.Node))
	return Commands{Do: append(do, WaitMachines{a.Patience}.shell(q).Do...)}
}
