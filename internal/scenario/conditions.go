package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

// Log is the journal of a systemd service, or else the output of the containers of one name.
// A manager's is that of its container on the management node, which in a cluster that manages itself stands for any.
type Log struct{ Node, Service, Container string }

// LogCondition is met by the Times-th matching line that is written once the step before has begun.
type LogCondition struct {
	Log
	Matches *regexp.Regexp
	Times   int
}

// OutputCondition is met once a trigger step has printed a matching line.
type OutputCondition struct {
	Step    string
	Matches *regexp.Regexp
}

// FieldCondition is met when a field of an API object has a value.
type FieldCondition struct {
	// Either Node is set, for its Node object, or Object is, as in lease/kube-scheduler.
	Node, Object, Namespace string
	// Path is a JSONPath without braces, such as .spec.unschedulable.
	Path, Equals string
}

// EtcdCondition is met when etcd has this leader and this many voting members. A zero field does not matter.
type EtcdCondition struct {
	Leader  string
	Members int
}

// Subject is the field without its value, by which samples of it are known.
func (c FieldCondition) Subject() string {
	return c.Path + " of " + Either(c.Node == "", c.Object+" in "+c.Namespace, "the Node "+c.Node)
}

func (c LogCondition) String() string {
	return fmt.Sprintf("%s logs %s matching %s", c.Writer(), Plural(int64(c.Times), "line"), QuotePattern(c.Matches))
}

func (c OutputCondition) String() string {
	return fmt.Sprintf("step %s prints a line matching %s", c.Step, QuotePattern(c.Matches))
}

func (c FieldCondition) String() string {
	object := "the Node " + c.Node
	if c.Node == "" {
		object = c.Object + " in " + c.Namespace
	}
	return fmt.Sprintf("%s of %s is %s", Quote(c.Path), object, Quote(c.Equals))
}

func (c EtcdCondition) String() string {
	var claims []string
	if c.Leader != "" {
		claims = append(claims, "is led by "+c.Leader)
	}
	if c.Members != 0 {
		claims = append(claims, "has "+Plural(int64(c.Members), "voting member"))
	}
	return "etcd " + strings.Join(claims, " and ")
}

// Writer says whose log it is.
func (l Log) Writer() string {
	if l.Node == release.Management && slices.Contains(release.Managers(), l.Container) {
		return "the manager " + l.Container
	}
	if l.Service != "" {
		return fmt.Sprintf("the service %s on %s", l.Service, l.Node)
	}
	return fmt.Sprintf("the container %s on %s", l.Container, l.Node)
}

func init() {
	Must(conditionKinds.add(Kind{Name: "log", Fields: "[node] [service] [container] [manager] matches [times=1]",
		Doc: "That many matching lines, at most 10,000, have been written since the step before began. The first `when` counts from the start of the trigger, and a `waitFor` that has a `when` from that event. It takes `node` with `service` or `container`, or else `manager`.",
	}, logCondition))
	Must(conditionKinds.add(Kind{Name: "output", Fields: "step matches",
		Doc: "The trigger step with that `id` has printed a matching line. Only in `when`.",
	}, outputCondition))
	Must(conditionKinds.add(Kind{Name: "field", Fields: "[node] [object] [namespace=default] path equals",
		Doc: "The field at `path` of the `node`, or else of the `object` (`kind/name`), has the value `equals`, which may be `''`. `path` is a JSONPath without braces: `.spec.unschedulable`. `namespace` goes only with `object`.",
	}, func(a Args) Condition { return ReadField(a) }))
	Must(conditionKinds.add(Kind{Name: "etcd", Fields: "[leader] [members]",
		Doc: "That control plane leads, and there are that many voting members, at most as many as control planes and spares. It needs one field or both.",
	}, etcdCondition))
}

// ConditionFields are those of a step that takes one condition.
func ConditionFields() string { return "[log] [output] [field] [etcd] [machines] [condition] [moment]" }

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
	node := a.AnyNode()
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
