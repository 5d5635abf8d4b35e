package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// rule is a demand on a value that only a whole case can judge, such as that a node exists.
type rule struct {
	// on is the value to blame. The rule is not judged if it or one of also is flawed.
	on   value
	also []value
	// ofSteps is set for a rule that looks at other steps, and not at the cluster.
	ofSteps bool
	check   func(scope) error
}

// scope is what a rule sees: the case and, for the rule of a step, the steps before it.
type scope struct {
	Plan
	earlier []Step
	// drafts has each of the case's steps, by its number less one.
	drafts []draftStep
	// unsureNodes is set when a mistake hides which nodes the cluster has, and of what kind.
	unsureNodes bool
	// cluster has the fields as they were given.
	cluster draftCluster
}

// flawed reports whether the step has a mistake of its own.
func (s scope) flawed(step Step) bool { return s.drafts[step.Number-1].at.flawed() }

// hidesID reports whether a mistake may have cost the step its id.
func (s scope) hidesID(step Step) bool { return s.drafts[step.Number-1].id.flawed() }

// mayBe reports whether one of the steps has a mistake, and may have been meant as one of that kind.
func (s scope) mayBe(steps []Step, kind string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool { return step.Action == nil || step.Action.Kind() == kind && s.flawed(step) })
}

// inFault reports whether the step with this number is one that the control arm leaves out.
func (s scope) inFault(number int) bool {
	return number > len(s.Arrange) && number <= len(s.Arrange)+len(s.Fault)
}

// inControl reports whether the control arm runs the rule's own step.
func (s scope) inControl() bool {
	number := len(s.earlier) + 1
	return !s.inFault(number) && number <= len(s.Arrange)+len(s.Fault)+len(s.Trigger)
}

// args are the fields of a step, a condition, a check or a disk, and the rules that reading them gives.
type args struct {
	mapping
	rules *[]rule
}

func (v value) args(rules *[]rule, keys ...string) args {
	return args{v.mapping("field", keys...), rules}
}

func (a args) demand(v value, check func(scope) error, also ...value) {
	if v.given() {
		*a.rules = append(*a.rules, rule{on: v, also: also, check: check})
	}
}

func (a args) demandOfSteps(v value, check func(scope) error) {
	if v.given() {
		*a.rules = append(*a.rules, rule{on: v, ofSteps: true, check: check})
	}
}

// node reads the field of that name.
func (a args) node() string { return a.nodeIn(a.required("node")) }

func (a args) nodeIn(v value) string {
	name := v.scalar()
	a.demand(v, func(s scope) error {
		switch {
		case slices.Contains(s.Cluster.roles(), name):
			return nil
		case isRole(name):
			return fmt.Errorf("%s needs Cluster API, so set cluster.provider to capd", name)
		case strings.ContainsAny(name, "0123456789"):
			return known("node", name, s.Cluster.NodeNames())
		}
		return known("node", name, append(s.Cluster.NodeNames(), s.Cluster.roles()...))
	})
	return name
}

// controlPlaneIn admits a spare, which may have joined by then.
func (a args) controlPlaneIn(v value) string {
	name := a.nodeIn(v)
	a.demand(v, func(scope) error {
		if isWorker(name) {
			return fmt.Errorf("%s needs a control plane, but %s is a worker", a.name, name)
		}
		return nil
	})
	return name
}

func (a args) controlPlane() string { return a.controlPlaneIn(a.required("node")) }

func (a args) triggerStepIn(v value) string {
	id := v.label()
	a.demandOfSteps(v, func(s scope) error {
		if len(s.Trigger) == 0 || slices.ContainsFunc(s.Trigger, s.hidesID) {
			return nil
		}
		return known("trigger step id", id, stepIDs(s.Trigger))
	})
	return id
}

func stepIDs(steps []Step) []string {
	var ids []string
	for _, step := range steps {
		if step.ID != "" {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

func known(noun, name string, valid []string) error {
	if slices.Contains(valid, name) {
		return nil
	}
	return errors.New(unknown(noun, name, valid))
}
