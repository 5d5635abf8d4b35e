package bundle

import (
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/verdict"
)

// runOf has one failed check in each arm, which only a verdict of harm looks at.
func runOf(plan scenario.Plan, verdicts ...verdict.Verdict) *runs.Run {
	result := artifacts.Result{Complete: true, Kubernetes: []string{"v1.33.4", "v1.34.3"}}
	for _, each := range verdicts {
		result.Arms = append(result.Arms, artifacts.Arm{Arm: verdict.Arm{Verdict: each, Checks: []verdict.Check{{Name: "the workload", Status: verdict.Failed, Detail: "no"}}}})
	}
	return &runs.Run{Plan: plan, Saved: result, Result: result}
}

// openingOf is that of a run which has taken a step of one section.
func openingOf(run *runs.Run, section string) string {
	m := document{bundle: group([]*runs.Run{run})[0], recipe: newRecipe(run.Plan, steps.Masks{}), record: evidence.Record{Steps: []evidence.Step{{Section: section}}}}
	m.opening()
	return m.String()
}

func TestTheOpeningBlamesNothingThatTheRunDidNotGetTo(t *testing.T) {
	const fields = `fault: [stopService: {node: cp-0, service: a}], trigger: [`
	upgrade := planOf(t, fields+`kubeadmUpgrade: {}], cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3}`)
	rehearsal, idle := upgrade, planOf(t, fields+`observe: {for: 1s}], cluster: {kubernetes: v1.33.4}`)
	rehearsal.Rehearsal, idle.Rehearsal = true, true
	for want, got := range map[string]string{
		"# The upgrade from v1.33.4 to v1.34.3 fails: `no`":                      openingOf(runOf(rehearsal, verdict.Violated), evidence.InTrigger),
		"# Before the upgrade from v1.33.4 to v1.34.3, the workload fails: `no`": openingOf(runOf(rehearsal, verdict.Violated), evidence.InVerify),
		"# The rehearsal on v1.33.4 succeeds":                                    openingOf(runOf(idle, verdict.Held), evidence.InTrigger),
		"**Cause:**":                                                             openingOf(runOf(upgrade, verdict.Held, verdict.FailedDifferently, verdict.Skipped), evidence.InFault),
		"**Fault:**":                                                             openingOf(runOf(upgrade, verdict.Held, verdict.FailedDifferently, verdict.Skipped), evidence.InArrange),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in:\n%s", want, got)
		}
	}
}

func TestARunWithAVerdictIsShownBeforeALaterOneWithout(t *testing.T) {
	judged, later := runOf(scenario.Plan{}, verdict.Held, verdict.NotReproduced, verdict.Skipped), runOf(scenario.Plan{}, verdict.Held, verdict.Environment, verdict.Skipped)
	later.Saved.Start = later.Saved.Start.Add(time.Hour)
	if b := group([]*runs.Run{judged, later})[0]; b.shown != judged || len(b.runs) != 2 {
		t.Errorf("of %d runs, the one shown is %s", len(b.runs), b.shown.Result.Tested().Verdict)
	}
}
