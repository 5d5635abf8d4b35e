package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/clusters/kind"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

const (
	bootLimit = 8 * time.Minute
	// restLimit is long because controllers that lost their leases come back only after a crash back-off.
	restLimit     = 5 * time.Minute
	convergeLimit = 2 * time.Minute
)

// arm is one arm being run.
type arm struct {
	*experiment
	dir     artifacts.Dir
	cluster *kind.Cluster
	start   time.Time
	record  evidence.Record
	// lost is the first failure to save evidence.
	lost error
	// seen is the last look at the cluster, which the timeline's events are the differences from.
	seen evidence.State
}

func (e *experiment) newArm(name string) *arm {
	return &arm{
		experiment: e, dir: e.dir.Sub(name), start: time.Now(),
		record: evidence.Record{Arm: name, Writes: map[string]string{}, Target: evidence.Target{Kubernetes: e.plan.Cluster.Kubernetes.String()}},
		cluster: &kind.Cluster{
			Engine: e.engine, Name: fmt.Sprintf("relapse-%.6s-%s", cache.Key(string(e.dir)), name),
			Image: e.supplies.node.Tag, Kubernetes: e.plan.Cluster.Kubernetes,
			FileCheckFrequency: e.plan.Timeouts.FileCheckFrequency, SyncFrequency: e.plan.Timeouts.SyncFrequency,
			RequestTimeout: e.plan.Timeouts.APIRequest, NoLeaderElection: e.plan.Cluster.NoLeaderElection,
		},
	}
}

// successor is a new arm on the same cluster, which answers for the same writes.
func (a *arm) successor(name string) *arm {
	next := a.newArm(name)
	next.cluster, next.seen = a.cluster, a.seen
	next.record.Writes, next.record.Target = maps.Clone(a.record.Writes), a.record.Target
	return next
}

// provoke runs the control arm or, given a fault, the fault arm. Nothing else differs between the two.
func (a *arm) provoke(ctx context.Context, fault []scenario.Step) verdict.Arm {
	if err := a.boot(ctx); err != nil {
		return a.finish(ctx, fmt.Errorf("the cluster did not come up: %w", err))
	}
	if err := a.steps(ctx, evidence.InArrange, a.plan.Arrange); err != nil {
		return a.finish(ctx, fmt.Errorf("the cluster could not be arranged: %w", err))
	}
	if err := a.write(ctx); err != nil {
		return a.finish(ctx, fmt.Errorf("the cluster took no write before the fault: %w", err))
	}
	if err := a.awaitContainers(ctx); err != nil {
		return a.finish(ctx, err)
	}
	a.keep(a.dir.WriteJSON(evidence.BeforeFile, a.seen))
	if a.steps(ctx, evidence.InFault, fault) == nil {
		a.conclude(ctx, a.steps(ctx, evidence.InTrigger, a.plan.Trigger) == nil)
	}
	return a.finish(ctx, nil)
}

func (a *arm) remedy(ctx context.Context) verdict.Arm {
	// A broken cluster may refuse these. Those that it acknowledges have to last.
	_ = a.write(ctx)
	a.keep(a.dir.WriteJSON(evidence.BeforeFile, a.look(ctx)))
	a.conclude(ctx, a.steps(ctx, evidence.InRemedy, a.plan.Remedy) == nil)
	return a.finish(ctx, nil)
}

func (a *arm) boot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	err := a.do("create a "+a.cluster.Kubernetes.String()+" cluster", func() error {
		return a.dir.Stream("steps/00-create.log", func(log io.Writer) error { return a.cluster.Create(ctx, a.store(), log) })
	})
	if err != nil {
		return err
	}
	for _, target := range a.plan.Targets() {
		for _, node := range a.cluster.Nodes() {
			stage := func() error { return operations.Stage(ctx, node, a.supplies.releases[target]) }
			if err := a.do(fmt.Sprintf("stage %s on %s", target, node.Name()), stage); err != nil {
				return err
			}
		}
	}
	return a.do("wait for the control plane and DNS", func() error { return a.awaitReady(ctx) })
}

func (a *arm) write(ctx context.Context) error {
	acknowledged, err := observe.Write(ctx, a.cluster.Nodes()[0], a.record.Arm, a.values)
	maps.Copy(a.record.Writes, acknowledged)
	return err
}

// conclude saves the state that the steps have left. Waits that run out are no error here: the verdict tells.
func (a *arm) conclude(ctx context.Context, stepsSucceeded bool) {
	if ctx.Err() != nil {
		return
	}
	_ = a.do("wait for the cluster to come to rest", func() error {
		fingerprint, err := a.awaitSettled(ctx, evidence.Quiet, restLimit)
		rest := evidence.Saw(fingerprint, err)
		a.record.Rest = &rest
		return err
	})
	a.keep(a.dir.WriteJSON(evidence.AfterFile, a.seen))
	a.saveRecord()
	if !stepsSucceeded || ctx.Err() != nil || a.judge(a.record.Arm).Verdict == verdict.Reproduced {
		return
	}
	_ = a.do("check the invariants", func() error {
		deployment := evidence.Saw(observe.Deploy(ctx, a.cluster.Nodes()[0], "relapse-"+a.record.Arm))
		a.record.Deployment = &deployment
		return a.awaitConverged(ctx, convergeLimit)
	})
	a.keep(a.dir.WriteJSON(evidence.AfterFile, a.seen))
}

// finish collects the logs, also after an interrupt, and judges the arm. trouble is what kept it from running.
func (a *arm) finish(ctx context.Context, trouble error) verdict.Arm {
	if ctx.Err() != nil {
		trouble = errInterrupted
	}
	_ = a.do("collect the evidence", func() error {
		ctx, cancel := windUp(ctx)
		defer cancel()
		a.record.Uncollected = a.dir.Collect(ctx, a.cluster)
		return nil
	})
	if trouble == nil {
		ctx, cancel := windUp(ctx)
		defer cancel()
		trouble = observe.NodesUsable(ctx, a.cluster)
	}
	if trouble = errors.Join(trouble, a.lost); trouble != nil {
		a.record.Environment = trouble.Error()
	}
	a.saveRecord()
	judged := a.judge(a.record.Arm)
	if a.lost != nil {
		judged.Verdict, judged.Reason = verdict.Environment, a.lost.Error()
	}
	judged.Seconds = seconds(a.start)
	return judged
}

func (a *arm) tearDown(ctx context.Context) error {
	if a.Keep {
		shell := []string{a.engine.Client, "exec", "-it", a.cluster.Nodes()[0].Hostname(), "bash"}
		if host := a.engine.Host(); host != "" {
			shell = slices.Insert(shell, 1, "-H", host)
		}
		a.Progress.Printf("%s: the cluster is kept until relapse clean; to enter it: %s", a.record.Arm, strings.Join(shell, " "))
		return nil
	}
	ctx, cancel := windUp(ctx)
	defer cancel()
	if err := a.do("delete the cluster", func() error { return a.cluster.Delete(ctx) }); err != nil {
		return fmt.Errorf("a cluster is left, so run relapse clean: %w", err)
	}
	return nil
}

// do runs work with a progress line and a timeline entry at each end.
func (a *arm) do(what string, work func() error) error {
	a.keep(a.dir.Note("runner", what+": started"))
	err := a.Progress.Do(a.record.Arm+": "+what, func() error { return redacted(work()) })
	if err != nil {
		a.keep(a.dir.Note("runner", what+": failed: "+err.Error()))
		return err
	}
	a.keep(a.dir.Note("runner", what+": done"))
	return nil
}

// redacted masks an error's secrets before it reaches the terminal, which CI keeps too.
func redacted(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(artifacts.Redact(err.Error()))
}

func (a *arm) saveRecord() { a.keep(a.dir.WriteJSON(evidence.RecordFile, a.record)) }

// keep remembers a failure to save evidence. The arm goes on, but can end only as environment.
func (a *arm) keep(err error) {
	if err != nil && a.lost == nil {
		a.lost = fmt.Errorf("evidence could not be saved, so free some space or set ARTIFACTS to another directory: %w", err)
	}
}
