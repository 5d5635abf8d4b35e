package verdict

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

// NeedsRest reports whether a plan's signature can be judged only once the cluster has come to rest.
func NeedsRest(plan scenario.Plan) bool {
	return slices.ContainsFunc(plan.Signature, func(part scenario.Check) bool {
		_, is := part.(scenario.RunningImageCheck)
		return is
	})
}

// NeedsLogs reports whether a check reads what is collected from the cluster at the end of an arm.
func NeedsLogs(check scenario.Check) bool {
	switch check.(type) {
	case scenario.LogCheck, scenario.EventCheck, scenario.CrashLoopCheck:
		return true
	}
	return false
}

// recurs reports whether a signature can still be there after the remedy. One that is about a trigger step, or about
// a change since before the fault, cannot.
func recurs(plan scenario.Plan) bool {
	return !NeedsRest(plan) && !slices.ContainsFunc(plan.Signature, func(part scenario.Check) bool {
		_, is := part.(scenario.StepCheck)
		return is
	})
}

func signatureChecks(s saved) []Check { return patternChecks("signature", s.plan.Signature, 0, s) }

// patternChecks judges those of the plan's checks that begin at the index first.
func patternChecks(kind string, parts []scenario.Check, first int, s saved) (checks []Check) {
	for i, part := range parts {
		s.check = s.plan.AsRan(first + i)
		check := signatureCheck(part, s)
		check.Kind, check.Name = kind, part.String()
		checks = append(checks, check)
	}
	return checks
}

func signatureCheck(part scenario.Check, s saved) Check {
	trigger, ran := signatureWindow(s)
	var picked string
	part, err := scenario.Bind(part, func(role string) (string, error) {
		node, err := lastWith(role, trigger, s)
		picked = fmt.Sprintf("the %s was %s: ", role, node)
		return node, err
	})
	if err != nil {
		check := Check{Status: Absent, Detail: err.Error(), Evidence: s.pointer(evidence.TimelineFile)}
		if ran && errors.Is(err, ErrUnseen) {
			check.Status = NotChecked
		}
		return check
	}
	check := namedCheck(part, trigger, ran, s)
	check.Detail = picked + check.Detail
	return check
}

// namedCheck is for a check that has no role left in it.
func namedCheck(part scenario.Check, trigger window, ran bool, s saved) Check {
	switch part := part.(type) {
	case scenario.StepCheck:
		return stepSignature(part, s)
	case scenario.RunningImageCheck:
		return imageSignature(part, s)
	}
	if !ran {
		return Check{Status: Absent, Detail: "the trigger did not run", Evidence: s.pointer(evidence.RecordFile)}
	}
	switch part := part.(type) {
	case scenario.LogCheck:
		return logSignature(part, trigger, s)
	case scenario.EventCheck:
		return eventSignature(part, trigger, s)
	case scenario.ExitCheck:
		return exitSignature(part, trigger, s)
	case scenario.CrashLoopCheck:
		return crashLoopSignature(part, trigger, s)
	case scenario.FileCheck:
		return fileSignature(part, s)
	case scenario.FieldCheck:
		return fieldSignature(part, trigger, s)
	case scenario.APIServerCheck:
		return apiServerSignature(part, trigger, s)
	case scenario.EtcdCheck:
		return etcdSignature(part, trigger, s)
	case scenario.LeaseCheck:
		return leaseSignature(part, trigger, s)
	case scenario.MachinesCheck:
		return machinesSignature(part, trigger, s)
	case scenario.DeletingCheck:
		return deletingSignature(part, trigger, s)
	case scenario.GoroutineCheck:
		return goroutineSignature(part, s)
	}
	return Check{Status: NotChecked, Detail: "no such check"}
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
	if step.ExitCode != nil {
		check.Detail += fmt.Sprintf(" with exit code %d", *step.ExitCode)
	}
	// A step can fail with no program to blame, as when its deadline passes.
	if code := want.ExitCode; code != nil && (*code != 0 || step.Error != "") && (step.ExitCode == nil || *step.ExitCode != *code) {
		check.Status = Absent
		return check
	}
	if want.TakesAtLeast > 0 {
		check.Detail += " after " + duration(step.Seconds).String()
	}
	if duration(step.Seconds) < want.TakesAtLeast {
		check.Status = Absent
		return check
	}
	if want.Output == nil {
		return check
	}
	near := nearTo(want.Output)
	err := logs.EachLine(s.files, check.Evidence, func(number int, line []byte, _ bool) error {
		if s.matches(want.Output, check.Evidence, number, string(line)) {
			check.Detail, check.Evidence = string(line), fmt.Sprintf("%s:%d", check.Evidence, number)
			return errMatched
		}
		near.offer(strconv.Itoa(number), string(line))
		return nil
	})
	switch {
	case err == nil:
		check.Status, check.Detail, check.Nearest = Absent, check.Detail+", and no line matches", near.lines()
	case !errors.Is(err, errMatched):
		check.Status, check.Detail = NotChecked, err.Error()
	}
	return check
}

func imageSignature(want scenario.RunningImageCheck, s saved) Check {
	check := Check{Status: NotChecked, Evidence: s.pointInto(evidence.AfterFile, fmt.Sprintf(`"hostname": %q`, s.hostname(want.Node)), fmt.Sprintf(`"name": %q`, want.Container), `"images"`)}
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
