package scenario

import (
	"cmp"
	"fmt"

	"github.com/relapse/relapse/internal/release"
)

var conditionKinds = []variant[Condition]{
	{"log", "node service container manager matches times", logCondition},
	{"output", "step matches", outputCondition},
	{"field", "node object namespace path equals", fieldCondition},
	{"etcd", "leader members", etcdCondition},
	{"machines", "count deleting", machinesCondition},
}

var conditionNames = variantNames(conditionKinds)

const (
	maxTimes   = 10000
	maxMembers = maxControlPlanes + maxSpares
)

func (a args) condition() Condition { return pick(a, conditionKinds, "give each its own step") }

func (a args) log() Log {
	if manager := a.manager(); manager != "" {
		a.exactlyOne([]string{"manager", "node", "service", "container"}, onlyOne)
		return Log{Node: release.Management, Container: manager}
	}
	if manager := a.optional("manager"); manager.flawed() && !a.optional("node").given() && !a.optional("service").given() && !a.optional("container").given() {
		return Log{}
	}
	node := a.node()
	a.exactlyOne([]string{"service", "container"}, onlyOne)
	return Log{node, a.optional("service").service(), a.optional("container").label()}
}

func logCondition(a args) Condition {
	return LogCondition{a.log(), a.required("matches").pattern(), a.optional("times").integer(1, 1, maxTimes)}
}

func outputCondition(a args) Condition {
	return OutputCondition{a.triggerStepIn(a.required("step")), a.required("matches").pattern()}
}

func fieldCondition(a args) Condition {
	a.exactlyOne([]string{"node", "object"}, onlyOne)
	condition := FieldCondition{
		Node:   a.nodeIn(a.optional("node")),
		Object: a.optional("object").object(),
		Path:   a.required("path").jsonPath(),
		Equals: a.required("equals").oneLine(),
	}
	if namespace := a.optional("namespace"); condition.Object != "" {
		condition.Namespace = cmp.Or(namespace.label(), "default")
	} else if namespace.given() && !a.optional("object").flawed() {
		namespace.failf("namespace goes with object, not with node")
	}
	return condition
}

func etcdCondition(a args) Condition {
	members := a.optional("members")
	condition := EtcdCondition{a.controlPlaneIn(a.optional("leader")), members.integer(0, 1, maxMembers)}
	if condition == (EtcdCondition{}) {
		a.failf("etcd needs leader, members or both")
	}
	a.demand(members, func(s scope) error {
		if most := s.Cluster.ControlPlanes + s.Cluster.Later + s.Cluster.Spares; condition.Members > most {
			return fmt.Errorf("members is %d, but the control planes and spares come to %d", condition.Members, most)
		}
		return nil
	})
	return condition
}
