package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

const (
	convergeLimit = 2 * time.Minute
	deployLimit   = 90 * time.Second
)

// arm is one arm being run.
type arm struct {
	*experiment
	// preparedPlan is the arm's own, in place of the experiment's.
	preparedPlan
	dir      artifacts.Evidence
	live     *liveCluster
	start    time.Time
	timeline *artifacts.Timeline
	values   *rand.Rand
	// inSnapshot are the first steps of arrange, if the cluster was restored with those done.
	inSnapshot []scenario.Step
	// watchFor is how long the cluster is watched from its rest on, before the last look.
	watchFor time.Duration
	// impact is nil but in a rehearsal.
	impact *observe.Impact
	// cues are set as the trigger begins.
	cues *cues
	// startState is from before the fault, if the plan HasEndState.
	startState observe.StartState
	// stopWatching ends the observers. It does nothing while there are none.
	stopWatching func()

	// mu guards record while the fault runs beside the trigger.
	mu     sync.Mutex
	record evidence.Record
	// missed lists what could not be collected at the one moment when it was there.
	missed []string
	// printed has, for each fault step that waits for a step's output, the first line that matched.
	printed sync.Map
	// sealed is set once nothing more may be written.
	sealed atomic.Bool
	// lost is the first failure to save evidence.
	lost atomic.Pointer[error]
}

// newCluster is a new arm with a cluster of its own. That is not named for the arm, as its snapshot serves others too.
func (e *experiment) newCluster(name string, place *slot) *arm {
	cluster := fmt.Sprintf("relapse-%.8s", cache.Key(string(e.dir), name))
	return e.newArm(name, &liveCluster{name: cluster, cluster: e.startOf(name).prepared.NewCluster(cluster), place: place})
}

func (e *experiment) startOf(arm string) preparedPlan {
	if arm == evidence.Fault || arm == evidence.Recovery {
		return preparedPlan{e.plan.ForFault(), e.forFault}
	}
	return preparedPlan{e.plan.ForControl(), e.prepared}
}

func (e *experiment) newArm(name string, on *liveCluster) *arm {
	own := e.startOf(name)
	a := &arm{
		experiment: e, preparedPlan: own, dir: artifacts.Evidence{Dir: e.dir.Sub(name), Matcher: verdict.NewMatcher(e.plan)}, start: time.Now(), stopWatching: func() {}, live: on,
		record: evidence.Record{Arm: name, Writes: map[string]string{}, Target: own.startTarget(), Binaries: unseen(own.plan.Binaries)},
	}
	a.timeline = a.dir.Timeline()
	// Each arm has a stream of its own, so that the order in which they run changes no value.
	a.values = rand.New(rand.NewPCG(e.result.Seed, uint64(slices.Index(evidence.Arms(), name))))
	on.arm.Store(a)
	return a
}

// successor is a new arm on the same cluster, which answers for the same writes.
func (a *arm) successor(name string) *arm {
	next := a.newArm(name, a.live)
	next.record.Writes, next.record.Target = maps.Clone(a.record.Writes), a.record.Target
	next.startState = a.startState
	next.watchFor = verdict.WatchAfterRemedy(a.saved, a.record)
	next.record.Snapshot, next.record.DeploymentBefore = a.record.Snapshot, a.record.DeploymentBefore
	copy(next.record.Binaries, a.record.Binaries)
	return next
}

// provoke runs an arm that has a new cluster. Nothing but the fault differs between the control arm and the fault arm.
func (a *arm) provoke(ctx context.Context) verdict.Arm {
	if err := a.boot(ctx); err != nil {
		return a.finish(ctx, fmt.Errorf("the cluster did not come up: %w", err))
	}
	a.watch(ctx)
	if a.plan.Rehearsal {
		if err := a.watchImpact(ctx); err != nil {
			return a.finish(ctx, err)
		}
	}
	if err := a.steps(ctx, evidence.InArrange, a.plan.Arrange); err != nil {
		return a.finish(ctx, fmt.Errorf("the cluster could not be arranged: %w", err))
	}
	if err := a.awaitArranged(ctx); errors.Is(err, observe.ErrSealed) || errors.Is(err, verdict.ErrUnseen) {
		return a.finish(ctx, fmt.Errorf("the cluster could not be arranged: %w", err))
	} else if err != nil {
		a.record.Unready = err.Error()
		return a.finish(ctx, nil)
	}
	a.tryProbe(ctx)
	if err := a.write(ctx); err != nil {
		return a.finish(ctx, fmt.Errorf("the cluster took no write before the fault: %w", err))
	}
	before, err := a.awaitContainers(ctx)
	if err != nil {
		return a.finish(ctx, err)
	}
	if a.plan.HasEndState() {
		if a.startState, err = observe.Start(ctx, a.live.clients); err != nil {
			return a.finish(ctx, err)
		}
	}
	if a.saveBefore(ctx, before); a.plan.Rehearsal {
		return a.rehearse(ctx)
	}

	var first, during []scenario.Step
	if a.record.Arm == evidence.Fault {
		first, during = a.plan.SplitFault()
	}
	if a.steps(ctx, evidence.InFault, first) != nil {
		a.saveState(ctx)
		return a.finish(ctx, nil)
	}
	succeeded := a.trigger(ctx, during) == nil
	a.collectMoment(ctx)
	// A cluster that the incident has broken may never come to rest.
	if !verdict.NeedsRest(a.plan) && ctx.Err() == nil {
		a.saveState(ctx)
		end := a.finish
		if slices.ContainsFunc(a.plan.Checks(), verdict.NeedsLogs) && !verdict.RulesOut(a.saved, a.judge(a.record.Arm)) {
			a.collect(ctx)
			end = a.close
		}
		if judged := a.judge(a.record.Arm); judged.Verdict == verdict.Reproduced || judged.Verdict == verdict.FaultDidNotTake || judged.Starved() {
			return end(ctx, nil)
		}
	}
	a.conclude(ctx, succeeded)
	return a.finish(ctx, nil)
}

func (a *arm) remedy(ctx context.Context) verdict.Arm {
	a.watch(ctx)
	// A broken cluster may refuse these. Those that it acknowledges have to last.
	_ = a.write(ctx)
	a.saveBefore(ctx, observe.Glance(ctx, a.live.clients))
	succeeded := a.steps(ctx, evidence.InRemedy, a.plan.Remedy) == nil
	a.collectMoment(ctx)
	a.conclude(ctx, succeeded)
	return a.finish(ctx, nil)
}

func (a *arm) watch(ctx context.Context) {
	a.record.Observed = true
	ctx, cancel := context.WithCancel(ctx)
	stop := observe.Watch(ctx, a.live.clients, a.record.Arm, a.plan.Checks(), func(event evidence.Event) { a.keep(a.timeline.Add(event)) })
	var witness sync.WaitGroup
	witness.Go(func() { a.witness(ctx) })
	a.stopWatching = func() {
		cancel()
		stop()
		witness.Wait()
	}
}

func (a *arm) write(ctx context.Context) error {
	acknowledged, err := observe.Write(ctx, a.live.clients, a.record.Arm, a.values)
	maps.Copy(a.record.Writes, acknowledged)
	return err
}

// conclude saves the state that the steps have left. Waits that run out are no error here: the verdict tells.
func (a *arm) conclude(ctx context.Context, stepsSucceeded bool) {
	if ctx.Err() != nil {
		return
	}
	_ = a.do("wait for the cluster to come to rest", func() error {
		ctx, cancel := wait.Within(ctx, observe.RestLimit)
		defer cancel()
		fingerprint, err := observe.AwaitSettled(ctx, a.live.clients, evidence.Quiet)
		if a.record.Rest = new(evidence.Saw(fingerprint, err)); err == nil {
			a.record.RestSince = time.Now().UTC().Add(-evidence.Quiet)
		}
		return err
	})
	if left := time.Until(a.record.RestSince.Add(a.watchFor)); stepsSucceeded && left > 0 {
		_ = a.do("watch for the signature", func() error { return wait.Pass(ctx, left) })
	}
	a.saveState(ctx)
	if a.record.Arm == evidence.Fault && ctx.Err() == nil {
		// A fix may be about a log, and excuses the step that has failed.
		if len(a.plan.Fixes) > 0 && slices.ContainsFunc(a.plan.Checks(), verdict.NeedsLogs) {
			a.collect(ctx)
		}
		judged := a.judge(a.record.Arm)
		if judged.Verdict == verdict.Reproduced {
			return
		}
		stepsSucceeded = stepsSucceeded || judged.ShowsFix()
	}
	if !stepsSucceeded || ctx.Err() != nil {
		return
	}
	_ = a.do("check the invariants", func() error {
		a.record.Deployment = new(evidence.Saw(observe.Deploy(ctx, a.live.clients, "relapse-"+a.record.Arm, deployLimit)))
		return a.awaitConverged(ctx)
	})
}

// saveState writes the record and a new look at the cluster.
func (a *arm) saveState(ctx context.Context) {
	workloads := observe.Workloads(ctx, a.live.clients, a.live.steps.Workloads())
	state := observe.State(ctx, a.live.clients)
	state.Workloads = workloads
	if a.plan.HasEndState() {
		a.record.EndState = new(evidence.Saw(observe.EndState(ctx, a.live.clients, state, a.startState)))
	}
	// A look that was cut short shows a healthy cluster as down.
	if ctx.Err() == nil {
		a.keep(a.dir.WriteJSON(evidence.AfterFile, state))
	}
	a.saveRecord()
}

// finish collects the logs and judges the arm. trouble is what kept it from running.
func (a *arm) finish(ctx context.Context, trouble error) verdict.Arm {
	a.stopWatching()
	a.collect(ctx)
	return a.close(ctx, trouble)
}

// close does the same for an arm whose logs have just been collected.
func (a *arm) close(ctx context.Context, trouble error) verdict.Arm {
	a.stopWatching()
	if ctx.Err() != nil {
		trouble = errInterrupted
	}
	if trouble == nil {
		ctx, cancel := windUp(ctx)
		defer cancel()
		trouble = observe.NodesUsable(ctx, a.live.cluster)
	}
	if managed, is := a.live.cluster.(clusters.Managed); is && trouble == nil {
		trouble, a.record.Surplus = managed.Trouble(), managed.Surplus()
	}
	if trouble == nil {
		if err := observe.Unpullable(ctx, a.live.clients); err != nil {
			a.record.Unpullable = err.Error()
		}
	}
	if trouble != nil {
		a.record.Environment = trouble.Error()
	}
	// A Machine may still leave, and its logs must not be written after the seal.
	a.live.collecting.Lock()
	a.sealed.Store(true)
	a.live.collecting.Unlock()
	a.saveRecord()
	a.keep(a.dir.RedactAgain())
	judged := a.judge(a.record.Arm)
	if lost := a.lost.Load(); lost != nil {
		a.record.Environment = (*lost).Error()
		a.saveRecord()
		judged.Verdict, judged.Reason = verdict.Environment, a.record.Environment
	}
	judged.Seconds = seconds(a.start)
	return judged
}

// do runs work with a progress line and a timeline entry at each end.
func (a *arm) do(what string, work func() error) error {
	a.note(what + ": started")
	err := a.Progress.Do(a.prefix+a.record.Arm+": "+what, work)
	if err != nil {
		a.note(what + ": failed: " + err.Error())
		return err
	}
	a.note(what + ": done")
	return nil
}

func (a *arm) note(message string) {
	if !a.sealed.Load() {
		a.keep(a.timeline.Add(evidence.Event{Time: time.Now().UTC(), Source: evidence.FromRunner, Message: message}))
	}
}

func (a *arm) saveRecord() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.keep(a.dir.WriteJSON(evidence.MatchesFile, a.dir.Matcher.Matches()))
	a.keep(a.dir.WriteJSON(evidence.RecordFile, a.record))
}

// keep remembers a failure to save evidence. The arm goes on, but can end only as environment.
func (a *arm) keep(err error) {
	if err != nil {
		a.spoil(fmt.Errorf("evidence could not be saved, so free some space or set ARTIFACTS to another directory: %w", err))
	}
}

func (a *arm) spoil(cause error) { a.lost.CompareAndSwap(nil, &cause) }
