package runner

import (
	"errors"
	"io/fs"
	"os"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/input"
	"github.com/relapse/relapse/internal/verdict"
)

// readSecrets leaves the plan with its secrets and the content of its files, and makes the copy that has neither.
func (e *experiment) readSecrets() error {
	filled, unread := input.Read(e.plan)
	saved, err := e.plan.AsSaved()
	if e.saved = saved; unread == nil {
		e.plan, e.result.Replaced = filled, filled.Cluster.Replaced
	}
	return errors.Join(unread, err)
}

func (e *experiment) saveScenario() (err error) {
	e.result.ScenarioDigest, err = e.dir.WriteScenario(e.plan)
	return err
}

// seal seals the result's arm with this index, if it has a directory. One that cannot be sealed proves nothing.
func (e *experiment) seal(index int) {
	arm := &e.result.Arms[index]
	dir := e.dir.Sub(arm.Name)
	if _, err := os.Stat(string(dir)); errors.Is(err, fs.ErrNotExist) {
		return
	}
	var err error
	if arm.Seal, err = dir.Seal(); err != nil && arm.Verdict != verdict.Environment {
		arm.Verdict, arm.Reason, arm.AsExpected = verdict.Environment, err.Error(), false
	}
}

// redactAgain masks what only a later arm has shown to be a secret.
func (e *experiment) redactAgain() (err error) {
	e.saving.Lock()
	defer e.saving.Unlock()
	for i, arm := range e.result.Arms {
		if arm.Seal != "" {
			err = errors.Join(err, artifacts.Evidence{Dir: e.dir.Sub(arm.Name)}.RedactAgain())
			e.seal(i)
		}
	}
	return errors.Join(err, e.saveScenario())
}
