package scenario

import (
	"fmt"
	"time"
)

const (
	fileDeadline    = 30 * time.Second
	settleDeadline  = 4 * time.Minute
	upgradeDeadline = 15 * time.Minute
	defaultQuiet    = 10 * time.Second
)

var actionKinds = []string{CopyFile{}.Kind(), RemoveFile{}.Kind(), WaitSettled{}.Kind(), KubeadmUpgrade{}.Kind()}

// Kind implements Action.
func (CopyFile) Kind() string { return "copyFile" }

// Kind implements Action.
func (RemoveFile) Kind() string { return "removeFile" }

// Kind implements Action.
func (WaitSettled) Kind() string { return "waitSettled" }

// Kind implements Action.
func (KubeadmUpgrade) Kind() string { return "kubeadmUpgrade" }

// String implements Action.
func (a CopyFile) String() string { return fmt.Sprintf("copy %s to %s on %s", a.From, a.To, a.Node) }

// String implements Action.
func (a RemoveFile) String() string { return fmt.Sprintf("remove %s on %s", a.Path, a.Node) }

// String implements Action.
func (a WaitSettled) String() string {
	return fmt.Sprintf("wait until the control plane has been ready and unchanged for %s", short(a.Quiet))
}

// String implements Action.
func (a KubeadmUpgrade) String() string { return fmt.Sprintf("upgrade to %s with kubeadm", a.To) }

// draftStep is a step before a case numbers it and gives an upgrade its target.
type draftStep struct {
	Step
	line, idLine int
	to           located
}

// section is a list of steps and the line of its key.
type section struct {
	steps []draftStep
	line  int
}

func (v value) section(fallback section) section {
	if !v.given() {
		return fallback
	}
	s := section{line: v.line}
	for _, item := range v.items("a step") {
		s.steps = append(s.steps, item.step())
	}
	return s
}

func (v value) step() draftStep {
	m := v.mapping("step or field", append([]string{"id", "timeout"}, actionKinds...)...)
	id, timeout := m.optional("id"), m.optional("timeout")
	step := draftStep{Step: Step{ID: id.label()}, line: v.line, idLine: id.line}
	switch action := m.exactlyOne(actionKinds); action.name {
	case CopyFile{}.Kind():
		step.Action, step.Timeout = action.copyFile(), timeout.duration(fileDeadline)
	case RemoveFile{}.Kind():
		args := action.mapping("field", "node", "path")
		step.Action = RemoveFile{args.required("node").nodeName(), args.required("path").path()}
		step.Timeout = timeout.duration(fileDeadline)
	case WaitSettled{}.Kind():
		step.Timeout = timeout.duration(settleDeadline)
		step.Action = action.waitSettled(step.Timeout)
	case KubeadmUpgrade{}.Kind():
		step.to = action.mapping("field", "to").optional("to").version(located{})
		step.Action, step.Timeout = KubeadmUpgrade{}, timeout.duration(upgradeDeadline)
	}
	return step
}

func (v value) copyFile() CopyFile {
	args := v.mapping("field", "node", "from", "to")
	action := CopyFile{args.required("node").nodeName(), args.required("from").path(), args.required("to").path()}
	if action.From == action.To {
		args.optional("to").failf("from and to are the same file, %s", quote(action.To))
	}
	return action
}

func (v value) waitSettled(deadline time.Duration) WaitSettled {
	field := v.mapping("field", "quiet").optional("quiet")
	quiet := field.duration(defaultQuiet)
	if quiet >= deadline {
		field.failf("quiet (%s) must be less than the step's timeout (%s)", short(quiet), short(deadline))
	}
	return WaitSettled{quiet}
}
