package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ObjectsFile has the Cluster API objects as an arm ends.
const ObjectsFile = "resources/cluster-api.yaml"

// GoroutinesFile is a manager's dump from the moment that the trigger or the remedy ended.
func GoroutinesFile(manager string) string { return "managers/" + manager + ".goroutines" }

// ControlPlane is a KubeadmControlPlane and its Machines.
type ControlPlane struct {
	Pool
	// Workers is the MachineDeployment, if there is one.
	Workers *Pool `json:"workers,omitempty"`
}

// Pool is the owner of some Machines.
type Pool struct {
	// Version and Replicas are what it asks for.
	Version  string `json:"version"`
	Replicas int    `json:"replicas"`
	Paused   bool   `json:"paused,omitempty"`
	// Current and Ready are its own counts of Machines. They are Stale until it has seen its latest spec.
	Current int  `json:"current"`
	Ready   int  `json:"ready"`
	Stale   bool `json:"stale,omitempty"`
	// Machines has the oldest first.
	Machines   []Machine   `json:"machines"`
	Conditions []Condition `json:"conditions,omitempty"`
}

// Machine is one of Cluster API's.
type Machine struct {
	// Name is its node's, such as cp-3, and Object its own.
	Name     string `json:"name"`
	Object   string `json:"object"`
	Version  string `json:"version"`
	Phase    string `json:"phase"`
	Deleting bool   `json:"deleting,omitempty"`
	// Hooks are the phases of its deletion that relapse holds.
	Hooks      []string    `json:"hooks,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`
}

// Condition is one of an object's conditions. One that has been taken away has no Status.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty" redact:"text"`
	Since   time.Time `json:"lastTransitionTime"`
	// OfWorkers marks the MachineDeployment's in a timeline, where it has no node, like the KubeadmControlPlane's.
	OfWorkers bool `json:"ofWorkers,omitempty"`
}

// Deleting returns the names of the Machines that are being deleted.
func (c Pool) Deleting() (names []string) {
	for _, machine := range c.Machines {
		if machine.Deleting {
			names = append(names, machine.Name)
		}
	}
	return names
}

// The roles that a Machine can have.
const (
	OldestMachine   = "oldest-machine"
	NewestMachine   = "newest-machine"
	DeletingMachine = "deleting-machine"
)

// With returns the name of the Machine that has a role, or "" if none has.
func (c ControlPlane) With(role string) string {
	switch deleting := c.Deleting(); {
	case role == DeletingMachine && len(deleting) > 0:
		return deleting[0]
	case role == OldestMachine && len(c.Machines) > 0:
		return c.Machines[0].Name
	case role == NewestMachine && len(c.Machines) > 0:
		return c.Machines[len(c.Machines)-1].Name
	}
	return ""
}

// All has the control planes' Machines, and then the workers'.
func (c ControlPlane) All() Pool {
	if c.Workers == nil {
		return Pool{Machines: c.Machines}
	}
	return Pool{Machines: slices.Concat(c.Machines, c.Workers.Machines)}
}

// Converged says what Cluster API has yet to do, or returns nil if it has all its Machines, current and ready.
func (c ControlPlane) Converged() error {
	err := c.Behind("KCP")
	if err == nil && c.Workers != nil {
		return c.Workers.Behind("the MachineDeployment")
	}
	return err
}

// Behind does the same for one owner, by that name.
func (c Pool) Behind(owner string) error {
	behind := func(m Machine) bool { return m.Deleting || m.Phase != "Running" || m.Version != c.Version }
	if c.Stale || len(c.Machines) != c.Replicas || c.Current != c.Replicas || c.Ready != c.Replicas || slices.ContainsFunc(c.Machines, behind) {
		return fmt.Errorf("want %d ready at %s, have %s; %s counts %d current and %d ready", c.Replicas, c.Version, c, owner, c.Current, c.Ready)
	}
	return nil
}

// String changes whenever a Machine comes, goes or enters another phase.
func (c ControlPlane) String() string {
	all := c.All()
	all.Paused = c.Paused
	return all.String()
}

func (c Pool) String() string {
	var machines []string
	for _, m := range c.Machines {
		// A manager writes that phase only after its first try at the drain, which may take 20 s.
		if m.Deleting && m.Phase == "Running" {
			m.Phase = "Deleting"
		}
		machines = append(machines, fmt.Sprintf("%s (%s, %s)", m.Name, m.Version, cmp.Or(m.Phase, "new")))
	}
	text := cmp.Or(strings.Join(machines, ", "), "no Machine")
	if c.Paused {
		text += ", paused"
	}
	return text
}

// Find returns the Machine of a node.
func (c ControlPlane) Find(node string) (Machine, bool) {
	machines := c.All().Machines
	if i := slices.IndexFunc(machines, func(m Machine) bool { return m.Name == node }); i >= 0 {
		return machines[i], true
	}
	return Machine{}, false
}
