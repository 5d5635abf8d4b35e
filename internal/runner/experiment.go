package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/clusters/capd"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// experiment is one plan being run.
type experiment struct {
	*Bench
	plan        scenario.Plan
	dir         artifacts.Dir
	supplies    supplies
	values      *rand.Rand
	result      artifacts.Result
	controlOnly bool
	// management is nil unless an arm has needed one.
	management *capd.Management
}

// Run runs a plan's arms. The error is for results that could not be saved and clusters that could not be removed.
func (b *Bench) Run(ctx context.Context, plan scenario.Plan) (artifacts.Result, error) {
	return b.begin(plan).run(ctx)
}

// RunControl runs the control arm alone. The tests of steps need no more.
func (b *Bench) RunControl(ctx context.Context, plan scenario.Plan) (artifacts.Result, error) {
	e := b.begin(plan)
	e.controlOnly = true
	return e.run(ctx)
}

func (e *experiment) run(ctx context.Context) (artifacts.Result, error) {
	err := errors.Join(e.arms(ctx), e.dropManagement(ctx))
	if ctx.Err() != nil {
		e.skipRest(errInterrupted.Error())
	}
	e.result.Complete = ctx.Err() == nil
	e.result.AsExpected = !slices.ContainsFunc(e.result.Arms, func(arm artifacts.Arm) bool { return !arm.AsExpected })
	err = errors.Join(err, e.save())
	e.Results = append(e.Results, e.result)
	return e.result, err
}

func (b *Bench) begin(plan scenario.Plan) *experiment {
	dir := b.Dir.Sub(plan.ID())
	if plan.Default {
		dir = b.Dir.Sub(plan.Scenario)
	}
	// A plan that is run again gets the next seed, and a directory of its own.
	seed, earlier := max(b.Seed, 1), 0
	for _, result := range b.Results {
		if result.ID == plan.ID() {
			seed, earlier = seed+1, earlier+1
		}
	}
	if earlier > 0 {
		dir += artifacts.Dir(fmt.Sprintf(".%d", earlier+1))
	}
	e := &experiment{Bench: b, plan: plan, dir: dir, values: rand.New(rand.NewPCG(seed, 0)), result: artifacts.Result{
		FormatVersion: artifacts.FormatVersion, Scenario: plan.Scenario, Case: plan.Case, Fidelity: plan.Fidelity, Seed: seed,
		Expected: verdict.Verdict(plan.Expect), Start: time.Now().UTC(), Kubernetes: []string{plan.Cluster.Kubernetes.String()},
		Timeouts: plan.Timeouts.Declared(), LeaderElection: !plan.Cluster.NoLeaderElection,
		Host: host.Describe(), ID: plan.ID(), Dir: string(dir),
	}}
	if plan.Cluster.Provider == scenario.CAPD {
		e.result.ClusterAPI = plan.Cluster.ClusterAPI.String()
	}
	for _, target := range plan.Targets() {
		e.result.Kubernetes = append(e.result.Kubernetes, target.String())
	}
	for _, name := range []string{evidence.Control, evidence.Fault, evidence.Recovery} {
		e.result.Arms = append(e.result.Arms, artifacts.Arm{Arm: verdict.Arm{
			Name: name, Verdict: verdict.Skipped, Reason: artifacts.NotReached, Checks: []verdict.Check{},
		}})
	}
	return e
}

func (e *experiment) arms(ctx context.Context) error {
	unsaved := errors.Join(e.dir.Write(artifacts.ScenarioFile, e.plan.Source), e.save())
	if ctx.Err() != nil {
		return nil
	}
	for line := range strings.Lines(e.plan.Describe()) {
		e.Progress.Printf("%s", strings.TrimRight(line, "\n"))
	}
	if err := e.prepare(ctx, unsaved); err != nil {
		if ctx.Err() != nil {
			err = errInterrupted
		}
		for _, name := range []string{evidence.Control, evidence.Fault} {
			e.report(verdict.Arm{Name: name, Verdict: verdict.Environment, Reason: artifacts.Redact(err.Error())})
		}
		e.skipRest("there was no cluster")
		return nil
	}

	control := e.newCluster(evidence.Control)
	judged := control.provoke(ctx)
	e.report(judged)
	err := errors.Join(e.save(), control.tearDown(ctx, judged.Verdict))
	if ctx.Err() != nil || e.controlOnly {
		return err
	}

	fault := e.newCluster(evidence.Fault)
	judged = fault.provoke(ctx)
	e.report(judged)
	err = errors.Join(err, e.save())
	switch {
	case ctx.Err() != nil:
	case judged.Verdict != verdict.Reproduced:
		e.skipRest(fmt.Sprintf("the fault arm ended as %s, so the remedy has nothing to cure", judged.Verdict))
	case len(e.plan.Remedy) == 0:
		e.skipRest("the scenario has no remedy")
	default:
		judged = fault.successor(evidence.Recovery).remedy(ctx)
		e.report(judged)
	}
	return errors.Join(err, e.save(), fault.tearDown(ctx, judged.Verdict))
}

// prepare takes the error of the first attempt to save evidence.
func (e *experiment) prepare(ctx context.Context, unsaved error) (err error) {
	if unsaved != nil {
		return cmp.Or(e.checkRoom(), fmt.Errorf("evidence cannot be saved, so set ARTIFACTS to another directory: %w", unsaved))
	}
	if e.supplies, err = e.setUp(ctx, e.plan); err != nil {
		// A build that fills the disk fails with a complaint about something else.
		return cmp.Or(e.checkRoom(), err)
	}
	e.result.Host.Engine = "Docker " + e.engine.Version + ", the user's"
	if e.engine.Private {
		e.result.Host.Engine = "Docker " + e.engine.Version + ", private"
	}
	e.result.Components = e.supplies.components(e.plan)
	return e.save()
}

func (e *experiment) report(arm verdict.Arm) {
	if arm.Checks == nil {
		arm.Checks = []verdict.Check{}
	}
	i := slices.IndexFunc(e.result.Arms, func(a artifacts.Arm) bool { return a.Name == arm.Name })
	e.result.Arms[i] = artifacts.Arm{Arm: arm, AsExpected: verdict.AsExpected(e.plan, arm)}
	e.Progress.Printf("%s: %s", arm.Name, arm.Verdict)
}

func (e *experiment) skipRest(reason string) {
	for _, arm := range e.result.Arms {
		if arm.Reason == artifacts.NotReached {
			e.report(verdict.Arm{Name: arm.Name, Verdict: verdict.Skipped, Reason: reason})
		}
	}
}

// judge reads the evidence back from the disk, so that a verdict rests only on what a reader can see too.
func (e *experiment) judge(arm string) verdict.Arm {
	return verdict.Judge(e.plan, os.DirFS(string(e.dir)), arm)
}

func (e *experiment) save() error {
	e.result.Seconds = seconds(e.result.Start)
	return errors.Join(e.dir.WriteJSON(artifacts.ResultFile, e.result), e.Artifacts.WriteJUnit(append(slices.Clip(e.Results), e.result)))
}

func seconds(since time.Time) float64 { return float64(time.Since(since).Milliseconds()) / 1000 }
