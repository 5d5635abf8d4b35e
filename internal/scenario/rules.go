package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

// rule is a demand on a value that only a whole case can judge, such as that a node exists.
type rule struct {
	// on is the value to blame. The rule is not judged if it or one of also is flawed.
	on   Value
	also []Value
	// ofSteps is set for a rule that looks at other steps, and not at the cluster.
	ofSteps bool
	check   func(Scope) error
}

// Scope is what a rule sees: the case and, for the rule of a step, the steps before it.
type Scope struct {
	Plan
	Earlier []Step
	// drafts has each of the case's steps, by its number less one.
	drafts []draftStep
	// unsureNodes is set when a mistake hides which nodes the cluster has, and of what kind.
	unsureNodes bool
	// cluster has the fields as they were given.
	cluster draftCluster
}

// Flawed reports whether the step has a mistake of its own.
func (s Scope) Flawed(step Step) bool { return s.drafts[step.Number-1].at.Flawed() }

// ClusterFlawed reports whether that field of the cluster has a mistake.
func (s Scope) ClusterFlawed(field string) bool { return s.cluster.flawed(field) }

// HidesID reports whether a mistake may have cost the step its id.
func (s Scope) HidesID(step Step) bool { return s.drafts[step.Number-1].id.Flawed() }

// MayBe reports whether one of the steps has a mistake, and may have been meant as one of that kind.
func (s Scope) MayBe(steps []Step, kind string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool { return step.Action == nil || step.Kind == kind && s.Flawed(step) })
}

// InFault reports whether the step with this number is one that the control arm leaves out.
func (s Scope) InFault(number int) bool {
	return number > len(s.Arrange) && number <= len(s.Arrange)+len(s.Fault)
}

// InControl reports whether the control arm runs the rule's own step.
func (s Scope) InControl() bool {
	number := len(s.Earlier) + 1
	return !s.InFault(number) && number <= len(s.Steps())-len(s.Remedy)
}

// Args are the fields of a step, a condition, a check or a disk, and the rules that reading them gives.
type Args struct {
	mapping
	rules *[]rule
	// step is the one that an action is read into.
	step *draftStep
}

func (v Value) args(rules *[]rule, keys ...string) Args {
	return Args{mapping: v.mapping("field", keys...), rules: rules}
}

func (a Args) Demand(v Value, check func(Scope) error, also ...Value) {
	if v.Given() {
		*a.rules = append(*a.rules, rule{on: v, also: also, check: check})
	}
}

func (a Args) DemandOfSteps(v Value, check func(Scope) error) {
	if v.Given() {
		*a.rules = append(*a.rules, rule{on: v, ofSteps: true, check: check})
	}
}

// Node reads the field of that name.
func (a Args) Node() string { return a.NodeIn(a.Required("node")) }

func (a Args) NodeIn(v Value) string {
	name := v.Scalar()
	a.Demand(v, func(s Scope) error {
		switch {
		case slices.Contains(s.Cluster.roles(), name):
			return nil
		case name == release.Management && s.Cluster.Managed():
			return fmt.Errorf("%s needs a node of the cluster, and not its management node", a.name)
		case IsRole(name):
			return fmt.Errorf("%s needs Cluster API, so set cluster.provider to capd", name)
		case strings.ContainsAny(name, "0123456789"):
			return Known("node", name, s.Cluster.NodeNames())
		}
		return Known("node", name, append(s.Cluster.NodeNames(), s.Cluster.roles()...))
	})
	return name
}

// AnyNode is Node for what can be done to the management node too.
func (a Args) AnyNode() string {
	field := a.Required("node")
	if field.Scalar() != release.Management {
		return a.NodeIn(field)
	}
	a.Demand(field, func(s Scope) error {
		if !s.Cluster.Managed() || s.Cluster.SelfHosted {
			return errors.New("only a cluster on capd that is not selfHosted has the node management")
		}
		return nil
	})
	return release.Management
}

// ControlPlaneIn admits a spare, which may have joined by then.
func (a Args) ControlPlaneIn(v Value) string {
	name := a.NodeIn(v)
	a.Demand(v, func(Scope) error {
		if IsWorker(name) {
			return fmt.Errorf("%s needs a control plane, but %s is a worker", a.name, name)
		}
		return nil
	})
	return name
}

func (a Args) ControlPlane() string { return a.ControlPlaneIn(a.Required("node")) }

func (a Args) TriggerStepIn(v Value) string {
	id := v.Label()
	a.DemandOfSteps(v, func(s Scope) error {
		if len(s.Trigger) == 0 || slices.ContainsFunc(s.Trigger, s.HidesID) {
			return nil
		}
		return Known("trigger step id", id, StepIDs(s.Trigger))
	})
	return id
}

func StepIDs(steps []Step) []string {
	var ids []string
	for _, step := range steps {
		if step.ID != "" {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

func Known(noun, name string, valid []string) error {
	if slices.Contains(valid, name) {
		return nil
	}
	return errors.New(unknown(noun, name, valid))
}

// Named refuses a role, for a check whose evidence has to be gathered before anyone knows which node will have it.
func (a Args) Named(node string) {
	a.Demand(a.Optional("node"), func(Scope) error {
		if IsRole(node) {
			return fmt.Errorf("%s needs a node's name, not the role %s", a.name, node)
		}
		return nil
	})
}
