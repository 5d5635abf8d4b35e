package scenario

import (
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

// Kind implements Condition.
func (LogCondition) Kind() string { return "log" }

// String implements Condition.
func (c LogCondition) String() string {
	return fmt.Sprintf("%s logs %s matching %s", c.writer(), plural(int64(c.Times), "line"), backquote(c.Matches))
}

// Kind implements Condition.
func (OutputCondition) Kind() string { return "output" }

// String implements Condition.
func (c OutputCondition) String() string {
	return fmt.Sprintf("step %s prints a line matching %s", c.Step, backquote(c.Matches))
}

// Kind implements Condition.
func (FieldCondition) Kind() string { return "field" }

// String implements Condition.
func (c FieldCondition) String() string {
	object := "the Node " + c.Node
	if c.Node == "" {
		object = c.Object + " in " + c.Namespace
	}
	return fmt.Sprintf("%s of %s is %s", quote(c.Path), object, quote(c.Equals))
}

// Kind implements Condition.
func (EtcdCondition) Kind() string { return "etcd" }

// String implements Condition.
func (c EtcdCondition) String() string {
	var claims []string
	if c.Leader != "" {
		claims = append(claims, "is led by "+c.Leader)
	}
	if c.Members != 0 {
		claims = append(claims, "has "+plural(int64(c.Members), "voting member"))
	}
	return "etcd " + strings.Join(claims, " and ")
}

func (l Log) writer() string {
	if l.Node == release.Management {
		return "the manager " + l.Container
	}
	if l.Service != "" {
		return fmt.Sprintf("the service %s on %s", l.Service, l.Node)
	}
	return fmt.Sprintf("the container %s on %s", l.Container, l.Node)
}
