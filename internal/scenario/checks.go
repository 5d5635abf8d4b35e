package scenario

import (
	"errors"
	"slices"
	"time"
)

var checkKinds = []variant[Check]{
	{"step", "id fails exitCode output takesAtLeast", stepCheck},
	{"runningImage", "node container unchanged", runningImageCheck},
	{"log", "node service container manager matches never", logCheck},
	{"event", "node pod reason", eventCheck},
	{"exit", "node container code newSandbox", exitCheck},
	{"crashLoop", "node service container times", crashLoopCheck},
	{"file", "node path exists matches never", fileCheck},
	{"field", "node object namespace path equals for", fieldCheck},
	{"apiServer", "node ready for", apiServerCheck},
	{"etcd", "node for leads syncBelow", etcdCheck},
	{"lease", "name renewed for", leaseCheck},
	{"machines", "count for", machinesCheck},
	{"deleting", "node for", deletingCheck},
	{"goroutine", "manager matches", goroutineCheck},
}

var checkNames = variantNames(checkKinds)

// signature is a list of checks and the line of its key.
type signature struct {
	checks []Check
	rules  []rule
	line   int
}

func (v value) signature(fallback signature) signature {
	if !v.given() && !v.reader.flaws[v.place] {
		return fallback
	}
	s, items := signature{line: v.line}, v.items("a check")
	if v.flawed() {
		// As with a check of an unknown kind, nil stands for those that cannot be read.
		s.checks = []Check{nil}
	}
	for _, item := range items {
		s.checks = append(s.checks, pick(args{item.mapping("check", checkNames...), &s.rules}, checkKinds, ownItem))
	}
	return s
}

func stepCheck(a args) Check {
	check := StepCheck{
		ID:           a.triggerStepIn(a.required("id")),
		Fails:        a.optional("fails").optionalBoolean(),
		Output:       a.optional("output").pattern(),
		TakesAtLeast: a.optional("takesAtLeast").duration(0),
	}
	if code := a.optional("exitCode"); code.given() {
		if check.ExitCode = new(code.integer(0, 0, 255)); check.Fails != nil && !a.optional("fails").flawed() && *check.Fails != (*check.ExitCode != 0) {
			code.failf("exitCode %d contradicts fails", *check.ExitCode)
		}
		a.demandOfSteps(code, func(s scope) error {
			if slices.ContainsFunc(s.Trigger, func(step Step) bool {
				return step.ID == check.ID && check.ID != "" && !s.flawed(step) && (step.Action.Kind() != "command" || injects(step))
			}) {
				return errors.New("exitCode is only for a command without confirm; for another step, write fails")
			}
			return nil
		})
	}
	if check == (StepCheck{ID: check.ID}) {
		a.failf("step needs at least one of fails, output, takesAtLeast, exitCode")
	}
	return check
}

func runningImageCheck(a args) Check {
	return RunningImageCheck{a.node(), a.required("container").label(), a.required("unchanged").boolean()}
}

func logCheck(a args) Check {
	return LogCheck{a.log(), a.required("matches").pattern(), a.optional("never").boolean()}
}

func eventCheck(a args) Check {
	return EventCheck{a.node(), a.required("pod").label(), a.required("reason").reason()}
}

func exitCheck(a args) Check {
	check := ExitCheck{Node: a.node(), Container: a.required("container").label(), NewSandbox: a.optional("newSandbox").boolean()}
	if code := a.optional("code"); code.given() {
		check.Code = new(code.integer(0, 0, 255))
	}
	return check
}

func apiServerCheck(a args) Check {
	node := a.required("node")
	name := node.scalar()
	a.demand(node, func(s scope) error {
		switch {
		case isRole(name):
		case s.Cluster.CanGrow():
			return known("node", name, append(s.Cluster.NodeNames(), Balancer))
		case name == Balancer:
			return errors.New("there is a balancer only with cluster.controlPlanes above 1 or cluster.spares above 0")
		}
		return nil
	})
	if name != Balancer {
		a.controlPlaneIn(node)
	}
	return APIServerCheck{name, a.required("ready").boolean(), a.optional("for").durationAtLeast(10*time.Second, 3*time.Second)}
}

func etcdCheck(a args) Check {
	return EtcdCheck{
		Node:      a.controlPlane(),
		For:       a.optional("for").durationAtLeast(10*time.Second, 5*time.Second),
		Leads:     a.optional("leads").optionalBoolean(),
		SyncBelow: a.optional("syncBelow").duration(0),
	}
}

func leaseCheck(a args) Check {
	return LeaseCheck{
		Name:    a.required("name").dnsName(),
		Renewed: a.required("renewed").boolean(),
		For:     a.optional("for").durationAtLeast(20*time.Second, 5*time.Second),
	}
}

// needsEvidence reports whether a check misses when nothing happens.
func needsEvidence(check Check) bool {
	log, ok := check.(LogCheck)
	return !ok || !log.Never
}
