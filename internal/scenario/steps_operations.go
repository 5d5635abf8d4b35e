package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	defaultQuiet    = 10 * time.Second
	defaultShutdown = time.Second
	maxObserve      = 24 * time.Hour
)

func waitSettled(a stepArgs) Action {
	field := a.optional("quiet")
	return WaitSettled{a.beforeDeadline(field, field.duration(defaultQuiet))}
}

func observe(a stepArgs) Action {
	field := a.required("for")
	period := field.durationAtMost(maxObserve)
	if a.step.Timeout == 0 {
		a.step.Timeout = period + brief
	}
	return Observe{a.beforeDeadline(field, period)}
}

func (a stepArgs) beforeDeadline(field value, period time.Duration) time.Duration {
	if period >= a.step.Timeout && !a.timeout.flawed() {
		field.failf("%s (%s) must be less than the step's timeout (%s)", field.name, short(period), short(a.step.Timeout))
	}
	return period
}

func waitFor(a stepArgs) Action {
	if output := a.optional("output"); output.given() {
		output.failf("output is only for when, as nothing but the fault runs beside a trigger step")
	}
	return WaitFor{a.condition()}
}

func heal(a stepArgs) Action {
	field := a.required("step")
	action := Heal{field.label()}
	a.demandOfSteps(field, action.check)
	return action
}

func (a Heal) check(s scope) error {
	named := func(step Step) bool { return step.ID == a.Step }
	if s.inControl() && slices.ContainsFunc(s.Fault, named) {
		return fmt.Errorf("step %s is in fault, so the control arm would have nothing to heal; heal it in fault or remedy", a.Step)
	}
	index := slices.IndexFunc(s.earlier, named)
	if index < 0 && slices.ContainsFunc(s.earlier, s.hidesID) || index >= 0 && s.flawed(s.earlier[index]) {
		return nil
	}
	if index < 0 {
		faults := slices.DeleteFunc(slices.Clone(s.earlier), func(step Step) bool { return !injects(step) })
		return known("earlier fault step id", a.Step, stepIDs(faults))
	}
	if target := s.earlier[index]; !injects(target) {
		return fmt.Errorf("step %s is no fault: %s leaves nothing to heal", a.Step, target.Action.Kind())
	}
	if command, is := s.earlier[index].Action.(Command); is && command.Undo == "" {
		return fmt.Errorf("step %s has no undo to heal it with", a.Step)
	}
	if slices.ContainsFunc(s.earlier[index:], func(step Step) bool { return step.Action == a }) {
		return fmt.Errorf("step %s is already healed", a.Step)
	}
	return nil
}

func (a stepArgs) target() {
	a.step.toField = a.optional("to")
	a.step.to = a.step.toField.version(located{})
}

func kubeadmUpgrade(a stepArgs) Action {
	a.target()
	a.needsKind("rollout")
	return KubeadmUpgrade{}
}

func (c Cluster) upgradeDeadline() time.Duration {
	return time.Duration(15*c.ControlPlanes+5*c.Workers) * time.Minute
}

func drain(a stepArgs) Action { return Drain{a.node()} }

func uncordon(a stepArgs) Action { return Uncordon{a.node()} }

func join(a stepArgs) Action {
	a.needsKind("scale")
	node, role := a.node(), a.optional("as").oneOf("control-plane", "worker")
	action := Join{node, role == "worker" || role == "" && isWorker(node)}
	a.demand(a.value, func(s scope) error {
		if !action.Worker && !s.Cluster.CanGrow() {
			return errors.New("a control plane joins through the balancer, which needs cluster.controlPlanes above 1 or cluster.spares above 0")
		}
		return nil
	})
	return action
}

func reset(a stepArgs) Action {
	a.needsKind("scale")
	return Reset{a.node()}
}

func forgetNode(a stepArgs) Action {
	a.needsKind("scale")
	return ForgetNode{a.node()}
}

func portForward(a stepArgs) Action { return PortForward{a.controlPlane()} }

func startPod(a stepArgs) Action {
	return StartPod{a.node(), a.required("name").label(), a.optional("shutdown").duration(defaultShutdown)}
}

func startElector(a stepArgs) Action {
	return StartElector{a.node(), a.required("name").label(), a.controlPlaneIn(a.required("via"))}
}

func pruneCgroup(a stepArgs) Action { return PruneCgroup{a.node(), a.required("pod").label()} }

func protectPod(a stepArgs) Action {
	field := a.required("name")
	action := ProtectPod{field.label()}
	a.demandOfSteps(field, func(s scope) error {
		if s.mayBe(s.earlier, StartPod{}.Kind()) {
			return nil
		}
		var pods []string
		for _, step := range s.earlier {
			if pod, ok := step.Action.(StartPod); ok {
				pods = append(pods, pod.Name)
			}
		}
		return known("name of an earlier startPod", action.Name, pods)
	})
	return action
}
