package report

import (
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// maxScenario bounds the scenario's file, and each script out of it.
const maxScenario = 256 << 10

// ScenarioSummary is empty unless the case has a summary of its own, which often builds on this one.
func (p page) ScenarioSummary() string {
	file, err := scenario.ParseSaved(artifacts.ScenarioFile, p.Plan.Source)
	if err != nil || file.Summary == p.Plan.Summary {
		return ""
	}
	return file.Summary
}

// ScenarioFile has in full each text that a step's description cuts short. It is masked again, as older releases masked less.
func (p page) ScenarioFile() string {
	text, err := p.Plan.Redacted()
	if err != nil {
		return "The page cannot show it: " + err.Error()
	}
	return cut(string(text), maxScenario)
}

// Script is what the step of that number runs, unless its description has that as it was written.
func (p page) Script(number int) string {
	for _, step := range p.Plan.Steps() {
		if command, is := step.Action.(steps.Command); is && step.Number == number {
			if script := redact.Text(strings.TrimSpace(command.Run)); !strings.Contains(step.Does(), script) {
				return cut(script, maxScenario)
			}
		}
	}
	return ""
}
