package scenario

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

// Log is the journal of a systemd service, or else the output of the containers of one name.
// A manager's is that of its container on the management node.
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

// MachinesCondition is met when there are Count Machines, of which that of Deleting is being deleted.
// A zero field does not matter.
type MachinesCondition struct {
	Count    int
	Deleting string
}

// String implements Condition.
func (c MachinesCondition) String() string {
	var claims []string
	if c.Count != 0 {
		claims = append(claims, "KCP has "+Plural(int64(c.Count), "Machine"))
	}
	if c.Deleting != "" {
		claims = append(claims, "the Machine of "+c.Deleting+" is being deleted")
	}
	return strings.Join(claims, " and ")
}

// Subject is the field without its value, by which samples of it are known.
func (c FieldCondition) Subject() string {
	return c.Path + " of " + Either(c.Node == "", c.Object+" in "+c.Namespace, "the Node "+c.Node)
}

// String implements Condition.
func (c LogCondition) String() string {
	return fmt.Sprintf("%s logs %s matching %s", c.Writer(), Plural(int64(c.Times), "line"), QuotePattern(c.Matches))
}

// String implements Condition.
func (c OutputCondition) String() string {
	return fmt.Sprintf("step %s prints a line matching %s", c.Step, QuotePattern(c.Matches))
}

// String implements Condition.
func (c FieldCondition) String() string {
	object := "the Node " + c.Node
	if c.Node == "" {
		object = c.Object + " in " + c.Namespace
	}
	return fmt.Sprintf("%s of %s is %s", Quote(c.Path), object, Quote(c.Equals))
}

// String implements Condition.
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
	if l.Node == release.Management {
		return "the manager " + l.Container
	}
	if l.Service != "" {
		return fmt.Sprintf("the service %s on %s", l.Service, l.Node)
	}
	return fmt.Sprintf("the container %s on %s", l.Container, l.Node)
}
