package verdict

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func signatureChecks(plan scenario.Plan, s saved) []Check {
	var checks []Check
	for _, part := range plan.Signature {
		check := Check{Status: NotChecked, Detail: "no such check"}
		switch part := part.(type) {
		case scenario.StepCheck:
			check = stepSignature(part, s)
		case scenario.RunningImageCheck:
			check = imageSignature(part, s)
		}
		check.Kind, check.Name = "signature", part.String()
		checks = append(checks, check)
	}
	return checks
}

func stepSignature(want scenario.StepCheck, s saved) Check {
	i := slices.IndexFunc(s.record.Steps, func(step evidence.Step) bool { return step.ID == want.ID })
	if i < 0 {
		return Check{Status: Absent, Detail: "the step did not run", Evidence: s.pointer(evidence.RecordFile)}
	}
	step := s.record.Steps[i]
	check := Check{Status: Matched, Detail: "the step succeeded", Evidence: s.pointer(step.Log)}
	if step.Error != "" {
		check.Detail = "the step failed"
	}
	if want.Fails != nil && *want.Fails != (step.Error != "") {
		check.Status = Absent
		return check
	}
	if want.Output == nil {
		return check
	}
	log, err := fs.ReadFile(s.files, check.Evidence)
	if err != nil {
		check.Status, check.Detail = NotChecked, err.Error()
		return check
	}
	lines := strings.Split(string(log), "\n")
	if n := slices.IndexFunc(lines, want.Output.MatchString); n >= 0 {
		check.Detail, check.Evidence = lines[n], fmt.Sprintf("%s:%d", check.Evidence, n+1)
		return check
	}
	check.Status, check.Detail, check.Nearest = Absent, check.Detail+", and no line matches", nearest(want.Output.String(), lines)
	return check
}

var word = regexp.MustCompile(`[a-z]{3,}`)

// nearest returns the three lines that share most words with a pattern. Among equals, later lines come first,
// since a program's complaint is usually at the end.
func nearest(pattern string, lines []string) []string {
	words := word.FindAllString(strings.ToLower(pattern), -1)
	type scored struct{ number, score int }
	var ranked []scored
	for number, line := range slices.Backward(lines) {
		lower := strings.ToLower(line)
		if score := len(slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !strings.Contains(lower, w) })); score > 0 {
			ranked = append(ranked, scored{number, score})
		}
	}
	slices.SortStableFunc(ranked, func(a, b scored) int { return b.score - a.score })
	var best []string
	for _, line := range ranked[:min(3, len(ranked))] {
		best = append(best, fmt.Sprintf("%d: %.300s", line.number+1, lines[line.number]))
	}
	return best
}

func imageSignature(want scenario.RunningImageCheck, s saved) Check {
	check := Check{Status: NotChecked, Evidence: s.pointer(evidence.AfterFile)}
	var seen [2][]evidence.Container
	for i, state := range []*evidence.State{s.before, s.after} {
		if state == nil {
			check.Detail = "the cluster's state was not saved"
			return check
		}
		for _, node := range state.Nodes {
			if node.Name != want.Node {
				continue
			}
			if node.Containers.Error != "" {
				check.Detail = node.Containers.Error
				return check
			}
			seen[i] = node.Running(want.Container)
		}
	}
	before, after := seen[0], seen[1]
	check.Status, check.Detail = Absent, fmt.Sprintf("before: %s; after: %s", describe(before), describe(after))
	if len(before) == 0 || len(after) == 0 {
		return check
	}
	// A crash loop, or an image on its way out, is caught running now and then.
	if slices.ContainsFunc(after, func(c evidence.Container) bool { return s.after.Time.Sub(c.Created) < evidence.Quiet }) {
		check.Detail += ", only just started"
		return check
	}
	differs := func(c evidence.Container) bool { return (c.ImageID == before[0].ImageID) != want.Unchanged }
	if !slices.ContainsFunc(after, differs) {
		check.Status = Matched
	}
	return check
}

func describe(containers []evidence.Container) string {
	if len(containers) == 0 {
		return "not running"
	}
	var images []string
	for _, container := range containers {
		if len(container.Images) == 0 {
			images = append(images, container.ImageID)
		}
		images = append(images, container.Images...)
	}
	return strings.Join(images, ", ")
}
