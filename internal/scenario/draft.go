package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// draft is a case whose fields are each valid, with the lines to blame if they do not fit together.
type draft struct {
	reader *reader
	// plan holds the fields that need no line.
	plan Plan
	// named is set for a case that the file lists.
	named bool
	line  int

	cluster                         draftCluster
	timeouts                        draftTimeouts
	arrange, fault, trigger, remedy section
	signature                       signature
}

// failf names the case, since the line may be one that all cases share.
func (d draft) failf(line int, format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	if d.named {
		cause = fmt.Sprintf("case %s: %s", d.plan.Case, cause)
	}
	d.reader.failf(cmp.Or(line, d.line), "%s", cause)
}

func (d draft) enforce(rules []rule, s scope) {
	for _, rule := range rules {
		if d.reader.err != nil {
			return
		}
		if err := rule.check(s); err != nil {
			d.failf(rule.line, "%v", err)
		}
	}
}

// resolve numbers the steps and applies the rules that span fields.
func (d draft) resolve() Plan {
	p := d.plan
	p.Cluster, p.Timeouts, p.Waived = d.resolveCluster(), d.timeouts.Timeouts, maps.Clone(p.Waived)

	n := numbering{draft: d, idLines: map[string]int{}}
	p.Arrange, p.Fault, p.Trigger, p.Remedy = n.steps(d.arrange), n.steps(d.fault), n.steps(d.trigger), n.steps(d.remedy)
	if !slices.ContainsFunc(p.Fault, injects) {
		d.failf(d.fault.line, "fault needs at least one step that injects a fault, such as copyFile, stopPod or a command with confirm")
	}
	if len(p.Trigger) == 0 {
		d.failf(d.trigger.line, "trigger needs at least one step")
	}
	steps := p.Steps()
	for i, step := range slices.Concat(d.arrange.steps, d.fault.steps, d.trigger.steps, d.remedy.steps) {
		d.enforce(step.rules, scope{p, steps[:i]})
	}
	p.Signature = d.checks(p)

	if err := p.Cluster.checkStart(); err != nil {
		d.failf(d.cluster.kubernetes.line, "%v", err)
	}
	if index, err := p.Cluster.checkPatches(); err != nil {
		d.failf(d.cluster.patchLines[index], "%v", err)
	}
	if step, err := p.checkUpgrades(); err != nil {
		d.failf(n.targetLines[step.Number-1], "%v", err)
	}
	if err := p.checkTimeouts(); err != nil {
		d.failf(d.timeouts.kubeadmLine, "%v", err)
	}
	return p
}

func injects(step Step) bool { return IsFault(step.Action) }

// numbering turns a draft's sections into steps, in the order of the calls.
type numbering struct {
	draft
	idLines map[string]int
	// targetLines has, for each step so far, the line that gave its target.
	targetLines []int
}

func (n *numbering) steps(s section) []Step {
	var steps []Step
	for _, step := range s.steps {
		if first, ok := n.idLines[step.ID]; ok && step.ID != "" {
			n.failf(step.idLine, "duplicate step id %q, first given on line %d", step.ID, first)
		}
		n.idLines[step.ID] = step.idLine
		target := cmp.Or(step.to, n.cluster.upgradeTo)
		if action, ok := step.Action.(upgrade); ok {
			if target.line == 0 {
				n.failf(step.line, "%s needs a target: give it to, or set cluster.upgradeTo", action.Kind())
			}
			step.Action = action.withTarget(target.Version)
			step.Timeout = cmp.Or(step.Timeout, n.cluster.upgradeDeadline())
		}
		n.targetLines = append(n.targetLines, target.line)
		step.Number = len(n.targetLines)
		steps = append(steps, step.Step)
	}
	return steps
}

func (d draft) checks(p Plan) []Check {
	if len(d.signature.checks) == 0 {
		d.failf(d.signature.line, "signature needs at least one check")
	} else if !slices.ContainsFunc(d.signature.checks, needsEvidence) {
		d.failf(d.signature.line, "signature has only log checks with never, so it would match when nothing happens")
	}
	d.enforce(d.signature.rules, scope{Plan: p})
	return slices.Clone(d.signature.checks)
}
