// Package scenario turns scenario files into typed, validated plans. It imports no cluster code.
package scenario

import (
	"regexp"
	"time"

	"github.com/relapse/relapse/internal/release"
)

// Scenario is one file: an incident and the plan of each of its cases.
type Scenario struct {
	Name       string
	Summary    string
	References []string
	Fidelity   string
	// Plans has one entry per case, the default first. A file without cases has one, named "default".
	Plans []Plan
	// Readme is the incident's story. Only built-in scenarios have one.
	Readme string
}

// Plan is one case of a scenario with every default and override applied.
type Plan struct {
	Scenario string
	Case     string
	// Default is true for the first case, which runs when none is named.
	Default bool
	// Summary is the case's own, or else the scenario's.
	Summary  string
	Fidelity string
	// Expect is the verdict that the fault arm should give.
	Expect string
	// Source is the file as it was read, kept with the evidence.
	Source []byte

	Cluster  Cluster
	Timeouts Timeouts

	Arrange, Fault, Trigger, Remedy []Step
	Signature                       []Check
	// Waived maps an invariant's name to the reason why it does not apply.
	Waived map[string]string
}

// Cluster is what each arm starts from.
type Cluster struct {
	Provider      string
	Kubernetes    release.Version
	ControlPlanes int
	// NoLeaderElection runs the controller manager and the scheduler without leases.
	NoLeaderElection bool
}

// Timeouts are the upstream timers that a scenario changes. Zero keeps the upstream default.
type Timeouts struct {
	// UpgradeManifests is how long kubeadm waits for a static pod to change (5m).
	UpgradeManifests time.Duration
	// FileCheckFrequency is how often the kubelet lists its manifests directory (20s).
	FileCheckFrequency time.Duration
	// SyncFrequency is how often the kubelet syncs a pod that has had no event (1m).
	SyncFrequency time.Duration
	// APIRequest is how long the apiserver lets a request take, and so how long it takes to stop (1m).
	APIRequest time.Duration
}

// Step is one action with a deadline.
type Step struct {
	// Number counts from 1 through arrange, fault, trigger and remedy.
	Number  int
	ID      string
	Timeout time.Duration
	Action  Action
}

// Action is one of CopyFile, RemoveFile, WaitSettled and KubeadmUpgrade.
type Action interface {
	// Kind is the action's key in a scenario file.
	Kind() string
	// String says in one line what the action does.
	String() string
}

// CopyFile copies a file inside a node.
type CopyFile struct{ Node, From, To string }

// RemoveFile removes a file, which must exist, from a node.
type RemoveFile struct{ Node, Path string }

// WaitSettled waits until the control plane has been ready and unchanged for Quiet.
type WaitSettled struct{ Quiet time.Duration }

// KubeadmUpgrade runs kubeadm upgrade apply, then replaces the kubelet.
type KubeadmUpgrade struct{ To release.Version }

// Check is one part of a signature: StepCheck or RunningImageCheck.
type Check interface {
	// Kind is the check's key in a scenario file.
	Kind() string
	// String says in one line what must be true.
	String() string
}

// StepCheck is about how a trigger step ended and what it printed.
type StepCheck struct {
	ID string
	// Fails is nil when either outcome will do.
	Fails *bool
	// Output must match one line. It is nil when the output does not matter.
	Output *regexp.Regexp
}

// RunningImageCheck compares the image of a running container before the fault and after the trigger.
type RunningImageCheck struct {
	Node, Container string
	Unchanged       bool
}

// The invariants, by the names that results and waivers use.
const (
	APIReady          = "api-ready"
	EtcdHealthy       = "etcd-healthy"
	NoLostWrites      = "no-lost-writes"
	VersionsConverged = "versions-converged"
	StaticPodsCurrent = "static-pods-current"
	Stable            = "stable"
	Schedulable       = "schedulable"
	DNSResolves       = "dns-resolves"
)

// Invariants returns the name of every invariant, in the order of the constants.
func Invariants() []string {
	return []string{APIReady, EtcdHealthy, NoLostWrites, VersionsConverged, StaticPodsCurrent, Stable, Schedulable, DNSResolves}
}
