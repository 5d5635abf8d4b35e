package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/wait"
)

// steps runs a section up to its first failure.
func (a *arm) steps(ctx context.Context, section string, steps []scenario.Step) error {
	previous := time.Now()
	for _, step := range steps {
		start := time.Now()
		if err := a.step(ctx, section, step, previous); err != nil {
			return err
		}
		previous = start
	}
	return nil
}

func logOf(step scenario.Step) string {
	return fmt.Sprintf("steps/%02d-%s.log", step.Number, cmp.Or(step.ID, step.Kind))
}

// shown is a step as the saved scenario has it.
func (e *experiment) shown(step scenario.Step) scenario.Step { return e.saved.Steps()[step.Number-1] }

func (a *arm) newRecord(section string, step scenario.Step) evidence.Step {
	return evidence.Step{
		Number: step.Number, ID: step.ID, Section: section, Description: a.shown(step).Does(), Start: time.Now().UTC(),
		Roles: map[string]string{}, Log: logOf(step),
	}
}

// step runs one. since is when the step before it began, so that waitFor does not miss a line which that one set off.
func (a *arm) step(ctx context.Context, section string, step scenario.Step, since time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ran := a.newRecord(section, step)
	if step.Number <= len(a.inSnapshot) {
		ran.Description += "; taken before the snapshot"
	}
	err := a.do(fmt.Sprintf("step %d, %s", step.Number, ran.Description), func() error {
		file, err := a.dir.Create(ran.Log)
		if err != nil {
			a.keep(err)
			return err
		}
		running, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		awaited := a.watchOutput(step)
		times := printTimes{elapsed: func() float64 { return seconds(ran.Start) }}
		log := logs.Limit(io.MultiWriter(file, awaited, &times), stop)
		for done := 0; done <= step.Repeats && err == nil; done++ {
			err = a.take(running, step, since, &ran, log)
		}
		err = a.retry(running, step, err, &ran, log, &times.lines)
		ran.Seconds, ran.Printed = seconds(ran.Start), times.all()
		a.keep(errors.Join(file.Close(), awaited.Close()))
		// Its failure is relapse's doing, so it must not pass for the incident.
		if cause := context.Cause(running); errors.Is(cause, logs.ErrTooMuch) {
			err = cause
			a.spoil(fmt.Errorf("step %d: %w", step.Number, cause))
		}
		// Its last line is about to be printed, and may have the value of a Secret that it has just made.
		if err != nil {
			observe.LearnSecrets(ctx, a.live.clients)
		}
		return err
	})
	a.ended(ran, err)
	return err
}

// retry takes a step again for as long as it fails and has retries left. A cluster that has not come back gets one more
// attempt, and no further one.
func (a *arm) retry(ctx context.Context, step scenario.Step, failure error, ran *evidence.Step, log io.Writer, lines *logs.Counter) error {
	for back := true; failure != nil && back && len(ran.Failures) < step.Retries && ctx.Err() == nil; {
		ran.Failures = append(ran.Failures, failure.Error())
		a.tell(fmt.Sprintf("step %d failed, and is taken again once the cluster is back: %v", step.Number, failure))
		ran.RetriedAt = append(ran.RetriedAt, lines.Lines())
		var err error
		if back, err = a.live.steps.BeforeRetry(ctx, step, failure, log); err != nil {
			return brief(err)
		}
		a.tell(scenario.Either(back, "the cluster is back", "the cluster has not come back, so this attempt is the last"))
		failure = a.take(ctx, step, time.Now(), ran, log)
	}
	return failure
}

// take takes a step's action once, within its deadline.
func (a *arm) take(ctx context.Context, step scenario.Step, since time.Time, ran *evidence.Step, log io.Writer) error {
	step.Timeout = steps.Deadline(ctx, step)
	ctx, cancel := context.WithTimeout(ctx, step.Timeout)
	defer cancel()
	if a.plan.Holds(step) && a.plan.Cluster.Managed() {
		end, err := a.holdKCP(ctx, step)
		if err != nil {
			return err
		}
		defer end()
	} else if a.plan.Holds(step) {
		ctx = clusters.WithKubeadm(ctx, a.holding(step))
	}
	err := brief(a.act(ctx, step, since, ran, log))
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		return fmt.Errorf("it did not end within its deadline of %s: %w", step.Timeout, err)
	}
	if exit, exited := errors.AsType[access.Exit](err); exited {
		ran.ExitCode = &exit.Code
	}
	return err
}

func (a *arm) ended(ran evidence.Step, err error) {
	if ran.Seconds == 0 {
		ran.Seconds = seconds(ran.Start)
	}
	if err != nil {
		ran.Error = err.Error()
	}
	a.mu.Lock()
	a.record.Steps = append(a.record.Steps, ran)
	a.mu.Unlock()
	a.saveRecord()
}

// brief cuts a failed command down to its exit status and its complaint. The step's log has the rest.
func brief(err error) error {
	var failed *command.Error
	if !errors.As(err, &failed) {
		return err
	}
	complaint := ""
	for line := range strings.Lines(failed.Output) {
		// kubeadm ends every error with this advice.
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "To see the stack trace") {
			complaint = line
		}
	}
	return fmt.Errorf("%w: %s", failed.Err, cmp.Or(complaint, failed.Command))
}

// act takes a step, and notes on ran what confirmed it.
func (a *arm) act(ctx context.Context, step scenario.Step, since time.Time, ran *evidence.Step, log io.Writer) (err error) {
	// A condition finds the node of a role anew at each look.
	_, waits := step.Action.(steps.WaitFor)
	if !waits {
		if step.Action, err = a.bind(ctx, step.Action, ran); err != nil {
			return err
		}
	}
	var seen string
	if step.Number <= len(a.inSnapshot) {
		seen, err = a.live.steps.Recall(ctx, step)
	} else {
		seen, err = a.live.steps.Take(ctx, step, since, log)
	}
	if err == nil && (waits || seen != "") {
		ran.Confirmation = &evidence.Probe[string]{Value: seen}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.record.Target = a.live.steps.Target()
	return err
}

// bind waits until a node has each role that an action names, and notes on ran which it was.
func (a *arm) bind(ctx context.Context, action scenario.Action, ran *evidence.Step) (scenario.Action, error) {
	return scenario.Bind(action, func(role string) (string, error) {
		node, err := wait.Value(ctx, "the "+role, time.Second, func(ctx context.Context) (string, error) { return observe.Pick(ctx, a.live.clients, role) })
		if err == nil {
			if ran.Roles[role] != node {
				ran.Description += fmt.Sprintf("; the %s was %s", role, node)
			}
			ran.Roles[role] = node
			a.note(fmt.Sprintf("step %d takes %s for the %s", ran.Number, node, role))
		}
		return node, err
	})
}
