package framework

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"k8s.io/client-go/rest"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/wait"
)

// Cluster is a live cluster whose arms have been judged. It lasts until the function that was given it returns.
type Cluster struct {
	// Arm is the last arm that ran on it: ControlArm, RehearsalArm, RecoveryArm, or FaultArm if there was no recovery.
	Arm string
	// Result is the plan's so far. It has the verdict of that arm, and of those before it.
	Result Result
	// Nodes has the nodes that exist, joined or not. Their Log discards.
	Nodes []Node
	// Management is the cluster that Cluster API runs on, which may be this one, or nil if there is none.
	Management *Cluster

	admin clusters.Node
}

// RESTConfig reaches the apiserver of the first control plane that is up, from the host and as the administrator.
// It needs no published port, and writes no key to a file. Exec, attach and port-forward do not work through it.
func (c *Cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	return access.AdminConfig(ctx, c.admin)
}

func newCluster(live clusters.Cluster, arm string, result Result) *Cluster {
	c := &Cluster{Arm: arm, Result: result, admin: clusters.Admin(live)}
	for _, node := range live.Nodes() {
		if node.Power() != clusters.Absent {
			c.Nodes = append(c.Nodes, steps.NewCustomNode(node, io.Discard))
		}
	}
	if managed, is := live.(clusters.Managed); is && managed.Management() == nil {
		c.Management = c
	} else if is {
		node := managed.Management()
		c.Management = &Cluster{Arm: arm, Result: result, Nodes: []Node{steps.NewCustomNode(node, io.Discard)}, admin: node}
	}
	return c
}

// RunAndExamine is Run, and also gives examine each cluster whose last arm has ended as expected: the control's, and
// then the one that the fault and recovery arms share. The verdicts are saved by then, and the cluster is deleted afterwards.
//
// An error or a panic of examine becomes part of the error, and changes no result. examine may not use the Runner.
func (r *Runner) RunAndExamine(ctx context.Context, plan Plan, examine func(context.Context, *Cluster) error) (result Result, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := r.runner.Begun()
	e := &examiner{examine: examine, result: func() Result { return r.runner.Results()[index] }, controlDone: make(chan struct{})}
	r.runner.Examine = e.take
	defer func() { r.runner.Examine = nil }()
	err = r.runAll(ctx, []scenario.Plan{plan.plan}, func(ended Result) { result = ended })
	return result, errors.Join(err, e.err)
}

// examiner hands over the two clusters of a plan in order, also when their arms run side by side.
type examiner struct {
	examine     func(context.Context, *Cluster) error
	result      func() Result
	controlDone chan struct{}
	err         error
}

func (e *examiner) take(ctx context.Context, arm string, live clusters.Cluster) {
	control := arm == ControlArm || arm == RehearsalArm
	if control {
		defer close(e.controlDone)
	} else if e.awaitControl(ctx) != nil {
		return
	}
	result := e.result()
	last := result.Arms[len(result.Arms)-1]
	if control {
		last = result.Arms[0]
	} else if last.Verdict == Skipped {
		last = result.Arms[1]
	}
	if !last.AsExpected {
		return
	}
	// On a goroutine of its own, neither a panic nor t.Fatal keeps the runner from deleting the cluster.
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := errors.New("the function did not return")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			if err != nil {
				e.err = errors.Join(e.err, fmt.Errorf("examining the cluster of the %s arm: %w", last.Name, err))
			}
		}()
		err = e.examine(ctx, newCluster(live, last.Name, result))
	}()
	<-done
}

// awaitControl looks at the verdict too, since a control whose cluster did not come up is never handed over.
func (e *examiner) awaitControl(ctx context.Context) error {
	return wait.Until(ctx, "the control arm", 200*time.Millisecond, func(context.Context) error {
		select {
		case <-e.controlDone:
		default:
			if control := e.result().Arms[0]; control.AsExpected || control.Reason == artifacts.NotReached {
				return errors.New("it has not ended")
			}
		}
		return nil
	})
}
