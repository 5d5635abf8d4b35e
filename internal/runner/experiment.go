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
	plan     scenario.Plan
	dir      artifacts.Dir
	supplies supplies
	values   *rand.Rand
	result   artifacts.Result
	// only is the one arm to run, unless it is empty.
	only string
	// management is nil unless an arm has needed one.
	management *capd.Management
}

// Run runs a plan's arms. The error is for results that could not be saved and clusters that could not be removed.
func (b *Bench) Run(ctx context.Context, plan scenario.Plan) (artifacts.Result, error) {
	return b.next(plan).run(ctx)
}

// RunControl runs the control arm alone. The tests of steps need no more.
func (b *Bench) RunControl(ctx context.Context, plan scenario.Plan) (artifacts.Result, error) {
	e := b.next(plan)
	e.only = evidence.Control
	return e.run(ctx)
}

// Try runs the control arm or the fault arm alone, for a search that calls the plan name.
func (b *Bench) Try(ctx context.Context, plan scenario.Plan, arm, name string) (artifacts.Result, error) {
	earlier := len(b.Results)
	e := b.begin(plan, b.Dir.Sub(fmt.Sprintf("%02d-%s-%s", earlier+1, name, arm)), earlier)
	e.only, e.result.Try = arm, name
	return e.run(ctx)
}

func (e *experiment) run(ctx context.Context) (artifacts.Result, error) {
	err := errors.Join(e.arms(ctx), e.dropManagement(ctx))
	switch {
	case ctx.Err() != nil:
		e.skipRest(errInterrupted.Error())
	case e.result.Held != "":
		e.skipRest("the cluster of the " + e.result.Held + " arm is held")
	case e.only != "":
		e.skipRest("only the " + e.only + " arm was asked for")
	}
	e.result.Complete = ctx.Err() == nil
	e.result.AsExpected = !slices.ContainsFunc(e.result.Arms, func(arm artifacts.Arm) bool { return !arm.AsExpected })
	err = errors.Join(err, e.save())
	e.Results = append(e.Results, e.result)
	return e.result, err
}

// next gives a plan that is run again the next seed, and a directory of its own.
func (b *Bench) next(plan scenario.Plan) *experiment {
	dir := b.Dir.Sub(plan.ID())
	if plan.Default {
		dir = b.Dir.Sub(plan.Scenario)
	}
	earlier := 0
	for _, result := range b.Results {
		if result.ID == plan.ID() {
			earlier++
		}
	}
	if earlier > 0 {
		dir += artifacts.Dir(fmt.Sprintf(".%d", earlier+1))
	}
	return b.begin(plan, dir, earlier)
}

func (b *Bench) begin(plan scenario.Plan, dir artifacts.Dir, earlier int) *experiment {
	seed := max(b.Seed, 1) + uint64(earlier)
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
			if cmp.Or(e.only, name) == name {
				e.report(verdict.Arm{Name: name, Verdict: verdict.Environment, Reason: artifacts.Redact(err.Error())})
			}
		}
		e.skipRest("there was no cluster")
		return nil
	}

	var err error
	if e.only != evidence.Fault {
		control := e.newCluster(evidence.Control)
		judged := e.provoke(ctx, control)
		err = errors.Join(e.save(), control.tearDown(ctx, judged.Verdict))
	}
	if ctx.Err() != nil || e.only == evidence.Control || e.result.Held != "" {
		return err
	}

	fault := e.newCluster(evidence.Fault)
	judged := e.provoke(ctx, fault)
	err = errors.Join(err, e.save())
	switch {
	case ctx.Err() != nil, e.only != "", e.result.Held != "":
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

// provoke runs an arm, and holds its cluster if that was asked for and something has failed on it.
func (e *experiment) provoke(ctx context.Context, a *arm) verdict.Arm {
	judged := a.provoke(ctx)
	failed := judged.Verdict != verdict.Held && judged.Verdict != verdict.NotReproduced
	if e.Hold && e.result.Try == "" && failed && ctx.Err() == nil && a.site.exists(ctx) {
		e.result.Held = judged.Name
	}
	e.report(judged)
	return judged
}

// keeping reports whether the cluster that has just been used is to stay. Those of a search would starve its later tries.
func (e *experiment) keeping() bool { return e.Keep && e.result.Try == "" || e.result.Held != "" }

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
	e.result.Arms[i] = artifacts.Arm{Arm: arm, AsExpected: e.result.Expects(e.plan, arm)}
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
	err := e.dir.WriteJSON(artifacts.ResultFile, e.result)
	// A try is no test: the search needs some of them to end either way.
	if e.result.Try != "" {
		return err
	}
	return errors.Join(err, e.Artifacts.WriteJUnit(append(slices.Clip(e.Results), e.result)))
}

func seconds(since time.Time) float64 { return float64(time.Since(since).Milliseconds()) / 1000 }
