package scenario

import (
	"regexp"
	"time"
)

// StepCheck is about how a trigger step ended and what it printed.
type StepCheck struct {
	ID string
	// Fails is nil when either outcome will do.
	Fails *bool
	// ExitCode is that of a command. It is nil when any will do.
	ExitCode *int
	// Output must match one line. It is nil when the output does not matter.
	Output       *regexp.Regexp
	TakesAtLeast time.Duration
}

// RunningImageCheck compares the image of a running container before the fault and after the trigger.
type RunningImageCheck struct {
	Node, Container string
	Unchanged       bool
}

// LogCheck looks for a line that was written while the trigger ran.
type LogCheck struct {
	Log
	Matches *regexp.Regexp
	// Never wants no such line.
	Never bool
}

// EventCheck looks for a Kubernetes Event that a node's static pod got while the trigger ran.
type EventCheck struct{ Node, Pod, Reason string }

// ExitCheck looks for a container that exited while the trigger ran.
type ExitCheck struct {
	Node, Container string
	// Code is nil when any will do.
	Code *int
	// NewSandbox also wants its pod to have been given another sandbox since.
	NewSandbox bool
}

// APIServerCheck is about each answer to /readyz in the last For of the trigger.
type APIServerCheck struct {
	// Node may also be "balancer".
	Node  string
	Ready bool
	For   time.Duration
}

// EtcdCheck wants a member to answer and to know a leader throughout the last For of the trigger.
type EtcdCheck struct {
	Node string
	For  time.Duration
	// Leads is nil when it does not matter.
	Leads *bool
	// SyncBelow bounds the mean of its WAL syncs, unless it is zero.
	SyncBelow time.Duration
}

// LeaseCheck is about whether the lease kube-system/Name was renewed in the last For of the trigger.
type LeaseCheck struct {
	Name    string
	Renewed bool
	For     time.Duration
}
