package report

import (
	"math"
	"path"

	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// failure is a step of a trigger that failed.
type failure struct {
	Arm  string
	Step evidence.Step
	// Why is its error, after the causes that its output gives.
	Why    string
	Output verdict.Place
}

// Seconds is rounded as the list of differences rounds it.
func (f failure) Seconds() float64 { return math.Round(f.Step.Seconds) }

// failuresOf reads the arms' own records, so that a failure shows even if the arms cannot be compared.
func failuresOf(run *runs.Run) (failures []failure) {
	for _, arm := range run.Result.Arms {
		record, _ := run.Record(arm.Name) // The arm's verdict tells of one that cannot be read.
		for _, step := range record.Steps {
			if step.Section == evidence.InTrigger && step.Error != "" {
				why, _ := verdict.Failure(run.Files, arm.Name, step)
				failures = append(failures, failure{arm.Name, step, why, verdict.Place{File: path.Join(arm.Name, step.Log)}})
			}
		}
	}
	return failures
}

// errorBehind is that of the failed step which a check points to as a whole. Such a check says only that the step
// failed, and the step's output may be empty.
func (p page) errorBehind(check verdict.Check) string {
	for _, f := range p.Failures {
		if check.Kind != "step" && check.Place() == f.Output {
			return f.Why
		}
	}
	return ""
}
