package framework

import (
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

// Verdict is how an arm ended.
type Verdict = verdict.Verdict

// The fault arm ends as one of the first five, the others as Held, Violated or Environment. Any arm may be Skipped.
const (
	Reproduced        = verdict.Reproduced
	NotReproduced     = verdict.NotReproduced
	FailedDifferently = verdict.FailedDifferently
	FaultDidNotTake   = verdict.FaultDidNotTake
	Environment       = verdict.Environment
	Held              = verdict.Held
	Violated          = verdict.Violated
	Skipped           = verdict.Skipped
)

// The names of the arms, in the order of Result.Arms.
const (
	ControlArm  = evidence.Control
	FaultArm    = evidence.Fault
	RecoveryArm = evidence.Recovery
	// RehearsalArm is the only one of a rehearsal.
	RehearsalArm = evidence.Rehearsal
)

// Judge reads the results at or below a directory, and judges their evidence again. It needs no Docker.
func Judge(dir string) ([]Result, error) {
	dirs, err := runs.Find(dir)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, dir := range dirs {
		run, err := runs.Open(dir, nil)
		if err != nil {
			return nil, err
		}
		results = append(results, run.Result)
	}
	return results, nil
}
