package scenario

import (
	"fmt"
	"strings"
)

// Kind implements Check.
func (StepCheck) Kind() string { return "step" }

// String implements Check.
func (c StepCheck) String() string {
	var claims []string
	if c.Fails != nil {
		claims = append(claims, either(*c.Fails, "fails", "succeeds"))
	}
	if c.ExitCode != nil {
		claims = append(claims, fmt.Sprintf("exits with %d", *c.ExitCode))
	}
	if c.Output != nil {
		claims = append(claims, "prints a line matching "+backquote(c.Output))
	}
	if c.TakesAtLeast != 0 {
		claims = append(claims, "takes at least "+short(c.TakesAtLeast))
	}
	return fmt.Sprintf("step %s %s", c.ID, strings.Join(claims, " and "))
}

// Kind implements Check.
func (RunningImageCheck) Kind() string { return "runningImage" }

// String implements Check.
func (c RunningImageCheck) String() string {
	return fmt.Sprintf("%s on %s runs %s before the fault", c.Container, c.Node, either(c.Unchanged, "the same image as", "another image than"))
}

// Kind implements Check.
func (LogCheck) Kind() string { return "log" }

// String implements Check.
func (c LogCheck) String() string {
	return fmt.Sprintf("%s logs %s line matching %s", c.writer(), either(c.Never, "no", "a"), backquote(c.Matches))
}

// Kind implements Check.
func (EventCheck) Kind() string { return "event" }

// String implements Check.
func (c EventCheck) String() string {
	return fmt.Sprintf("the static pod %s on %s gets the event %s", c.Pod, c.Node, c.Reason)
}

// Kind implements Check.
func (ExitCheck) Kind() string { return "exit" }

// String implements Check.
func (c ExitCheck) String() string {
	text := fmt.Sprintf("%s on %s exits", c.Container, c.Node)
	if c.Code != nil {
		text += fmt.Sprintf(" with code %d", *c.Code)
	}
	return text + either(c.NewSandbox, " and its pod gets another sandbox", "")
}

// Kind implements Check.
func (APIServerCheck) Kind() string { return "apiServer" }

// String implements Check.
func (c APIServerCheck) String() string {
	where := either(c.Node == Balancer, "behind the balancer", "on "+c.Node)
	return fmt.Sprintf("the apiserver %s is %s throughout the last %s", where, either(c.Ready, "ready", "not ready"), short(c.For))
}

// Kind implements Check.
func (EtcdCheck) Kind() string { return "etcd" }

// String implements Check.
func (c EtcdCheck) String() string {
	claims := []string{"answers", "knows a leader"}
	if c.Leads != nil {
		claims[1] = either(*c.Leads, "leads", "follows a leader")
	}
	if c.SyncBelow != 0 {
		claims = append(claims, "syncs its WAL in a mean below "+short(c.SyncBelow))
	}
	return fmt.Sprintf("etcd on %s %s throughout the last %s", c.Node, strings.Join(claims, " and "), short(c.For))
}

// Kind implements Check.
func (LeaseCheck) Kind() string { return "lease" }

// String implements Check.
func (c LeaseCheck) String() string {
	return fmt.Sprintf("the lease %s is %s in the last %s", c.Name, either(c.Renewed, "renewed", "not renewed"), short(c.For))
}
