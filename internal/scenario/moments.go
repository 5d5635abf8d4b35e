package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
)

// MomentCondition is met when kubeadm or KCP comes to a moment. It is then held there.
type MomentCondition struct{ evidence.Moment }

func (c MomentCondition) String() string {
	return fmt.Sprintf("step %s comes to the moment %s on %s%s", c.Step, Quote(c.Name), c.Node, Either(c.Times == 1, "", fmt.Sprintf(", time %d", c.Times)))
}

func init() {
	Must(conditionKinds.add(Kind{Name: "moment", Fields: "step node name [times=1]",
		Doc: "kubeadm, or in a `rollout` KCP, has come to that [moment](exploring.md#moments) of the trigger step with that `id`. It is held there until this step, and those after it that have no `when`, have ended, and KCP for at most 30s. Only in `when`. A `heal` whose moment has not come when kubeadm exits is taken then.",
	}, momentCondition))
}

func momentCondition(a Args) Condition {
	step, name := a.Required("step"), a.Required("name")
	moment := evidence.Moment{Step: a.TriggerStepIn(step), Node: a.AnyNode(), Name: name.OneLine(), Times: a.Optional("times").Integer(1, 1, MaxTimes)}
	a.Named(moment.Node)
	if name.Given() && !name.Flawed() {
		if err := Known("kind of moment", moment.Verb(), evidence.Verbs()); err != nil {
			name.Failf("%v", err)
		} else if moment.Name == moment.Verb() != (moment.Verb() == evidence.Exit) {
			name.Failf("name is %s: want exit, or a verb and what it acts on, such as \"start etcd\"", Quote(moment.Name))
		} else if lasting := evidence.LastingName(moment.Name); lasting != moment.Name {
			name.Failf("name has a part that differs between runs: write %s", Quote(lasting))
		}
	}
	a.DemandOfSteps(step, func(s Scope) error {
		if named := s.StepWithID(moment.Step); named.Action != nil && !named.HasMoments() {
			return fmt.Errorf("step %s is a %s, and only kubeadmUpgrade, join, reset and a rollout that waits have moments", moment.Step, named.Kind)
		}
		return nil
	})
	a.Demand(a.Optional("node"), func(s Scope) error {
		if s.Cluster.Managed() && moment.Node != release.Management {
			return errors.New("the moments of a rollout are on the node management")
		}
		if s.Cluster.Managed() && !name.Flawed() && !slices.Contains([]string{"create", "update", "delete", evidence.Exit}, moment.Verb()) {
			return fmt.Errorf("KCP has no moment %s: want create, update, delete or exit", Quote(moment.Name))
		}
		return s.Cluster.CanHold()
	})
	return MomentCondition{moment}
}

// matchConditionsMinor is the first release line in which a webhook can be kept to one user's requests.
const matchConditionsMinor = 28

// CanHold says why the steps on a cluster have no moments.
func (c Cluster) CanHold() error {
	if c.Managed() && (c.SelfHosted || !c.Kubernetes.AtLeast(matchConditionsMinor)) {
		return fmt.Errorf("KCP can be held only on a management node of Kubernetes 1.%d or later, and not with selfHosted", matchConditionsMinor)
	}
	return nil
}

// heldSteps has a short name for each kind of step that has moments.
var heldSteps = map[string]string{"kubeadmUpgrade": "upgrade", "join": "join", "reset": "reset", "rollout": "rollout"}

// HasMoments reports whether the step has, and so can be given retries.
func (s Step) HasMoments() bool {
	waiting, mayNot := s.Action.(interface{ Waits() bool })
	return heldSteps[s.Kind] != "" && (!mayNot || waiting.Waits())
}

// Holds reports whether kubeadm or KCP is held in a step, so that its moments are known. That is so in every arm, or in none.
func (p Plan) Holds(step Step) bool {
	triggers := p.Cluster.CanHold() == nil && slices.ContainsFunc(p.Trigger, func(other Step) bool { return other.Number == step.Number })
	return triggers && step.Retries > 0 || slices.ContainsFunc(p.Fault, func(fault Step) bool {
		at, is := fault.When.(MomentCondition)
		return is && at.Step == step.ID
	})
}

// EndStateCheck is a check that reads the end state.
type EndStateCheck interface{ Item() string }

// HasEndState reports whether an arm saves what its steps have left, item by item.
func (p Plan) HasEndState() bool {
	return slices.ContainsFunc(p.Trigger, p.Holds) || slices.ContainsFunc(p.Checks(), func(check Check) bool {
		_, reads := check.(EndStateCheck)
		return reads
	})
}
