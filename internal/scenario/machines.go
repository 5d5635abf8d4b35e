package scenario

import (
	"regexp"
	"time"

	"github.com/relapse/relapse/internal/release"
)

// Rollout asks KCP for another version. Patience, unless it is zero, makes it wait as WaitMachines does.
type Rollout struct {
	To       release.Version
	Patience time.Duration
}

// Scale asks KCP for another number of Machines, and waits as Rollout does.
type Scale struct {
	Replicas int
	Patience time.Duration
}

// WaitMachines waits until KCP has its replicas, all current and ready. It fails once no Machine has come, gone or
// entered another phase for Patience.
type WaitMachines struct{ Patience time.Duration }

// SetPaused pauses or resumes a node's infrastructure machine or, without a Node, the KubeadmControlPlane.
type SetPaused struct {
	Node   string
	Paused bool
}

// HoldDeletion puts a hook on a node's Machine. At is pre-drain or pre-terminate.
type HoldDeletion struct{ Node, At string }

// SetManagerFlag restarts one of Cluster API's managers with --Flag=Value. Flag has no dashes in front.
type SetManagerFlag struct{ Manager, Flag, Value string }

// MachinesCondition is met when there are Count Machines, of which that of Deleting is being deleted.
// A zero field does not matter.
type MachinesCondition struct {
	Count    int
	Deleting string
}

// MachinesCheck wants the same Count Machines, none being deleted, throughout the last For of the trigger.
type MachinesCheck struct {
	Count int
	For   time.Duration
}

// DeletingCheck wants a node's Machine to have been in deletion for at least For while the trigger ran.
type DeletingCheck struct {
	Node string
	For  time.Duration
}

// GoroutineCheck looks for a line in the stacks of a manager's goroutines as the trigger ended.
type GoroutineCheck struct {
	Manager string
	Matches *regexp.Regexp
}
