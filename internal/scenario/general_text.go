package scenario

import (
	"fmt"
	"strings"
)

// Kind implements Action.
func (Command) Kind() string { return "command" }

// String implements Action.
func (a Command) String() string {
	text := fmt.Sprintf("run %s on %s", quote(strings.TrimSpace(a.Run)), a.Node)
	return text + either(a.Capture == "", "", ", and keep what it prints as $"+a.Capture)
}

// Kind implements Action.
func (Apply) Kind() string { return "apply" }

// String implements Action.
func (a Apply) String() string {
	return "apply " + list(each(a.Objects, func(o Object) string { return o.Name })) + either(a.Ready, "", ", which need not become ready")
}

// Kind implements Action.
func (Delete) Kind() string { return "delete" }

// String implements Action.
func (a Delete) String() string { return fmt.Sprintf("delete %s in %s", a.Object, a.Namespace) }

// Kind implements Action.
func (a MaintainEtcd) Kind() string { return string(a.Maintenance) + "Etcd" }

// String implements Action.
func (a MaintainEtcd) String() string {
	return map[Maintenance]string{
		Compact: "compact etcd's history through ", Defragment: "defragment etcd on ", Disarm: "disarm etcd's alarms through ",
	}[a.Maintenance] + a.Node
}

// Kind implements Check.
func (FileCheck) Kind() string { return "file" }

// String implements Check.
func (c FileCheck) String() string {
	if c.Matches == nil {
		return fmt.Sprintf("%s on %s %s", c.Path, c.Node, either(c.Exists, "exists", "does not exist"))
	}
	return fmt.Sprintf("%s on %s has %s line matching %s", c.Path, c.Node, either(c.Never, "no", "a"), backquote(c.Matches))
}

// String implements Check.
func (c FieldCheck) String() string {
	return fmt.Sprintf("%s throughout the last %s", c.FieldCondition, short(c.For))
}

// Subject is the field without its value, by which samples of it are known.
func (c FieldCondition) Subject() string {
	return c.Path + " of " + either(c.Node == "", c.Object+" in "+c.Namespace, "the Node "+c.Node)
}

// Kind implements Check.
func (CrashLoopCheck) Kind() string { return "crashLoop" }

// String implements Check.
func (c CrashLoopCheck) String() string {
	return fmt.Sprintf("%s exits at least %d times", c.writer(), c.Times)
}
