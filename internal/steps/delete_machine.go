package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "deleteMachine", Fields: "node [wait=true] [patience=5m]", Deadline: time.Hour,
		Doc: "`capd` only. Deletes the node's Machine, which its owner replaces, then waits as `waitMachines` does.",
	}, func(a fields) DeleteMachine { return DeleteMachine{a.Node(), patience(a)} })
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

func (a DeleteMachine) run(ctx context.Context, e env) (string, error) {
	if err := e.Managed.DeleteMachine(ctx, e.Node(a.Node)); err != nil {
		return "", err
	}
	return WaitMachines{a.Patience}.run(ctx, e)
}

func (a DeleteMachine) shell(q *quoter) Commands {
	return Commands{Do: q.on(onManagement, `kubectl delete --wait=false machine `+nameOf(a.Node))}
}
