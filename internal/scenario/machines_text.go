package scenario

import (
	"fmt"
	"strings"
	"time"
)

func andWait(patience time.Duration) string {
	if patience == 0 {
		return ""
	}
	return ", and " + WaitMachines{patience}.String()
}

// Kind implements Action.
func (Rollout) Kind() string { return "rollout" }

// String implements Action.
func (a Rollout) String() string {
	return fmt.Sprintf("ask KCP to roll out %s%s", a.To, andWait(a.Patience))
}

// Kind implements Action.
func (Scale) Kind() string { return "scale" }

// String implements Action.
func (a Scale) String() string {
	return fmt.Sprintf("ask KCP for %s%s", plural(int64(a.Replicas), "Machine"), andWait(a.Patience))
}

// Kind implements Action.
func (WaitMachines) Kind() string { return "waitMachines" }

// String implements Action.
func (a WaitMachines) String() string {
	return fmt.Sprintf("wait for the Machines unless they stand still for %s", short(a.Patience))
}

// Kind implements Action.
func (a SetPaused) Kind() string { return either(a.Paused, "pause", "resume") }

// String implements Action.
func (a SetPaused) String() string {
	return a.Kind() + either(a.Node == "", " the KubeadmControlPlane", " the infrastructure machine of "+a.Node)
}

// Kind implements Action.
func (HoldDeletion) Kind() string { return "holdDeletion" }

// String implements Action.
func (a HoldDeletion) String() string {
	return fmt.Sprintf("put a %s hook on the Machine of %s", a.At, a.Node)
}

// Kind implements Action.
func (SetManagerFlag) Kind() string { return "setManagerFlag" }

// String implements Action.
func (a SetManagerFlag) String() string {
	return fmt.Sprintf("restart the manager %s with %s", a.Manager, quote("--"+a.Flag+"="+a.Value))
}

// Kind implements Condition.
func (MachinesCondition) Kind() string { return "machines" }

// String implements Condition.
func (c MachinesCondition) String() string {
	var claims []string
	if c.Count != 0 {
		claims = append(claims, "KCP has "+plural(int64(c.Count), "Machine"))
	}
	if c.Deleting != "" {
		claims = append(claims, "the Machine of "+c.Deleting+" is being deleted")
	}
	return strings.Join(claims, " and ")
}

// Kind implements Check.
func (MachinesCheck) Kind() string { return "machines" }

// String implements Check.
func (c MachinesCheck) String() string {
	return fmt.Sprintf("KCP has the same %s, and deletes none, throughout the last %s", plural(int64(c.Count), "Machine"), short(c.For))
}

// Kind implements Check.
func (DeletingCheck) Kind() string { return "deleting" }

// String implements Check.
func (c DeletingCheck) String() string {
	return fmt.Sprintf("the Machine of %s stays in deletion for at least %s", c.Node, short(c.For))
}

// Kind implements Check.
func (GoroutineCheck) Kind() string { return "goroutine" }

// String implements Check.
func (c GoroutineCheck) String() string {
	return fmt.Sprintf("as the trigger ends, a goroutine of the manager %s is in %s", c.Manager, backquote(c.Matches))
}
