package bundle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/verdict"
)

// unpredicted reports whether an arm broke in a way that no signature describes.
func unpredicted(arm artifacts.Arm) bool {
	return arm.Verdict == verdict.FailedDifferently || arm.Verdict == verdict.Violated
}

// failure is the check that made it so.
func failure(arm artifacts.Arm) verdict.Check {
	failed := slices.DeleteFunc(slices.Clone(arm.Checks), func(c verdict.Check) bool { return c.Status != verdict.Failed })
	if i := slices.IndexFunc(failed, func(c verdict.Check) bool {
		return strings.HasPrefix(arm.Reason, c.Name) || strings.HasPrefix(arm.Reason, c.Detail)
	}); i >= 0 {
		return failed[i]
	} else if len(failed) > 0 {
		return failed[0]
	}
	return verdict.Check{Name: "the run", Detail: arm.Reason}
}

// failedStep is the one at which the trigger, or a check around it, ended. It is zero in an arm that shows no failure.
func failedStep(arm artifacts.Arm, record evidence.Record) evidence.Step {
	for _, step := range record.Steps {
		if step.Error != "" && (step.Section == evidence.InTrigger || step.Section == evidence.InVerify) && (unpredicted(arm) || arm.Verdict == verdict.Reproduced) {
			return step
		}
	}
	return evidence.Step{}
}

// subject says in plain text what has failed.
func (r recipe) subject(check verdict.Check) string {
	for _, step := range r.Plan.Steps() {
		if check.Name == verdict.StepName(step) {
			return r.noun(step) + " fails"
		}
	}
	if check.Kind == "cause" {
		return "a component does not start"
	}
	return scenario.Either(check.Kind == "invariant", "afterwards the cluster fails the check "+check.Name, check.Name+" fails")
}

func (r recipe) noun(step scenario.Step) string {
	switch action := step.Action.(type) {
	case steps.KubeadmUpgrade:
		return "kubeadm upgrade to " + action.To.String()
	case steps.Join:
		return "kubeadm join on " + action.Node
	case steps.Reset:
		return "kubeadm reset on " + action.Node
	case steps.Rollout:
		return "the rollout to " + action.To.String()
	case steps.WaitMachines:
		return "the wait for the Machines"
	}
	step.Retries = 0
	return "the step to " + r.does(step)
}

// lastLines are those of a step's last attempt. A log that cannot be read has made its arm's verdict say so.
func lastLines(run *runs.Run, arm string, step evidence.Step) (last []string) {
	const most = 12
	earlier := step.EarlierLines()
	_ = logs.EachLine(run.Files, arm+"/"+step.Log, func(number int, line []byte, _ bool) error {
		if text := strings.TrimRight(string(line), " \t\r"); number > earlier && text != "" {
			last = append(last[max(len(last)+1-most, 0):], markdown.Brief(text))
		}
		return nil
	})
	return last
}

// exitStatus is of no interest, and after kubeadm's [ERROR ...] lines neither is the last line that follows it.
var exitStatus = regexp.MustCompile(`^exit status \d+: |; exit status \d+: .*`)

// complaint is what best says why a run's tested arm has failed.
func complaint(run *runs.Run) string {
	return exitStatus.ReplaceAllString(redact.Text(failure(run.Result.Tested()).Detail), "")
}
