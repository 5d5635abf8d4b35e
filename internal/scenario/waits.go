package scenario

import (
	"cmp"
	"fmt"

	"github.com/relapse/relapse/internal/release"
)

var conditionKinds = registry[Condition]{}

func init() {
	conditionKinds.add(Kind{Name: "log", Fields: "[node] [service] [container] [manager] matches [times=1]",
		Doc: "That many matching lines, at most 10,000, have been written since the step before began. The first `when` counts from the start of the trigger, and a `waitFor` that has a `when` from that event. It takes `node` with `service` or `container`, or else `manager`.",
	}, logCondition)
	conditionKinds.add(Kind{Name: "output", Fields: "step matches",
		Doc: "The trigger step with that `id` has printed a matching line. Only in `when`.",
	}, outputCondition)
	conditionKinds.add(Kind{Name: "field", Fields: "[node] [object] [namespace=default] path equals",
		Doc: "The field at `path` of the `node`, or else of the `object` (`kind/name`), has the value `equals`, which may be `''`. `path` is a JSONPath without braces: `.spec.unschedulable`. `namespace` goes only with `object`.",
	}, func(a Args) Condition { return ReadField(a) })
	conditionKinds.add(Kind{Name: "etcd", Fields: "[leader] [members]",
		Doc: "That control plane leads, and there are that many voting members, at most as many as control planes and spares. It needs one field or both.",
	}, etcdCondition)
	conditionKinds.add(Kind{Name: "machines", Fields: "[count] [deleting]",
		Doc: "`capd` only. KCP has that many Machines, and that node's is being deleted. It needs one field or both.",
	}, machinesCondition)
}

// ConditionFields are those of a step that takes one condition.
func ConditionFields() string { return "[log] [output] [field] [etcd] [machines]" }

const (
	MaxTimes   = 10000
	maxMembers = MaxControlPlanes + maxSpares
)

func (a Args) Condition() Condition { return conditionKinds.pick(a, "give each its own step") }

func (a Args) Log() Log {
	if manager := a.Manager(); manager != "" {
		a.ExactlyOne([]string{"manager", "node", "service", "container"}, onlyOne)
		return Log{Node: release.Management, Container: manager}
	}
	if manager := a.Optional("manager"); manager.Flawed() && !a.Optional("node").Given() && !a.Optional("service").Given() && !a.Optional("container").Given() {
		return Log{}
	}
	node := a.Node()
	a.ExactlyOne([]string{"service", "container"}, onlyOne)
	return Log{node, a.Optional("service").Service(), a.Optional("container").Label()}
}

func logCondition(a Args) Condition {
	return LogCondition{a.Log(), a.Required("matches").Pattern(), a.Optional("times").Integer(1, 1, MaxTimes)}
}

func outputCondition(a Args) Condition {
	return OutputCondition{a.TriggerStepIn(a.Required("step")), a.Required("matches").Pattern()}
}

// ReadField reads the fields that the condition and the check of that name share.
func ReadField(a Args) FieldCondition {
	a.ExactlyOne([]string{"node", "object"}, onlyOne)
	condition := FieldCondition{
		Node:   a.NodeIn(a.Optional("node")),
		Object: a.Optional("object").Object(),
		Path:   a.Required("path").JSONPath(),
		Equals: a.Required("equals").OneLine(),
	}
	if namespace := a.Optional("namespace"); condition.Object != "" {
		condition.Namespace = cmp.Or(namespace.Label(), "default")
	} else if namespace.Given() && !a.Optional("object").Flawed() {
		namespace.Failf("namespace goes with object, not with node")
	}
	return condition
}

func etcdCondition(a Args) Condition {
	members := a.Optional("members")
	condition := EtcdCondition{a.ControlPlaneIn(a.Optional("leader")), members.Integer(0, 1, maxMembers)}
	if condition == (EtcdCondition{}) {
		a.Failf("etcd needs leader, members or both")
	}
	a.Demand(members, func(s Scope) error {
		if most := s.Cluster.ControlPlanes + s.Cluster.Later + s.Cluster.Spares; condition.Members > most {
			return fmt.Errorf("members is %d, but the control planes and spares come to %d", condition.Members, most)
		}
		return nil
	})
	return condition
}

func machinesCondition(a Args) Condition {
	a.NeedsMachines()
	condition := MachinesCondition{a.Optional("count").Integer(0, 1, MaxControlPlanes+1), a.NodeIn(a.Optional("deleting"))}
	if condition == (MachinesCondition{}) {
		a.Failf("machines needs count, deleting or both")
	}
	return condition
}
