package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/faults"
	"github.com/relapse/relapse/internal/operations"
	"github.com/relapse/relapse/internal/scenario"
)

// steps runs a section up to its first failure.
func (a *arm) steps(ctx context.Context, section string, steps []scenario.Step) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		ran := evidence.Step{
			Number: step.Number, ID: step.ID, Section: section, Description: step.Action.String(), Start: time.Now().UTC(),
			Log: fmt.Sprintf("steps/%02d-%s.log", step.Number, cmp.Or(step.ID, step.Action.Kind())),
		}
		err := a.do(fmt.Sprintf("step %d, %s", step.Number, step.Action), func() error { return a.step(ctx, step, &ran) })
		ran.Seconds = seconds(ran.Start)
		if err != nil {
			ran.Error = err.Error()
		}
		a.record.Steps = append(a.record.Steps, ran)
		a.saveRecord()
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *arm) step(ctx context.Context, step scenario.Step, ran *evidence.Step) error {
	log, err := a.dir.Create(ran.Log)
	if err != nil {
		a.keep(err)
		return err
	}
	defer func() { a.keep(log.Close()) }()
	ctx, cancel := context.WithTimeout(ctx, step.Timeout)
	defer cancel()

	var fault faults.Fault
	switch action := step.Action.(type) {
	case scenario.WaitSettled:
		_, err := a.awaitSettled(ctx, action.Quiet, step.Timeout)
		return err
	case scenario.KubeadmUpgrade:
		err = a.upgrade(ctx, action, log)
	case scenario.CopyFile:
		fault = faults.CopyFile{Node: clusters.Find(a.cluster, action.Node), From: action.From, To: action.To}
	case scenario.RemoveFile:
		fault = faults.RemoveFile{Node: clusters.Find(a.cluster, action.Node), Path: action.Path}
	default:
		return fmt.Errorf("the runner has no step %s", step.Action.Kind())
	}
	if fault != nil {
		if err = fault.Inject(ctx, log); err == nil {
			var seen string
			seen, err = fault.Confirm(ctx)
			confirmation := evidence.Saw(seen, err)
			ran.Confirmation = &confirmation
		}
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("it did not end within its deadline of %s", step.Timeout)
	}
	return brief(err)
}

func (a *arm) upgrade(ctx context.Context, action scenario.KubeadmUpgrade, log io.Writer) error {
	if err := operations.KubeadmUpgrade(ctx, a.cluster.Nodes()[0], action.To, a.plan.Timeouts.UpgradeManifests, log); err != nil {
		return err
	}
	a.record.Target = evidence.Target{Kubernetes: action.To.String(), Images: map[string]string{}}
	for _, component := range a.supplies.releases[action.To].Components {
		// The runtime, not kubeadm, picks the pause image.
		if component.Image != "" && component.Name != "pause" {
			a.record.Target.Images[component.Name] = component.Image
		}
	}
	return nil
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
