// Package scenario turns scenario files into typed, validated plans. Its steps and checks are those that
// packages steps and verdict register.
package scenario

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
)

// Scenario is one file: an incident and the plan of each of its cases.
type Scenario struct {
	Name       string
	Summary    string
	References []string
	Fidelity   string
	// Diagnosis is nil if the file has none.
	Diagnosis *Diagnosis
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
	Summary    string
	Fidelity   string
	References []string
	// Rehearsal is true of a plan with one arm, no fault and no signature. Hops is true of one whose trigger is
	// the provider's upgrade to each target in turn.
	Rehearsal, Hops bool
	// Expect is the verdict that the fault arm, or the rehearsal, should give.
	Expect string
	// Source is the file as it was read, with its secrets. Dir is where its paths start: beside it, or at its filesIn.
	Source  []byte
	Dir     string
	Secrets []Secret

	Cluster  Cluster
	Timeouts Timeouts
	Needs    Needs
	// Binaries come from the command line, not from the file.
	Binaries []release.Binary

	Arrange, Fault, Trigger, Remedy []Step
	// Before and After are a rehearsal's verify, on either side of the trigger.
	Before, After []Step
	Signature     []Check
	Fixes         []Fix
	// Ran is what Checks gave as the plan ran, if they have been edited since.
	Ran []Check
	// Waived maps an invariant's name to the reason why it does not apply.
	Waived map[string]string
}

// Cluster is what each arm starts from. Its nodes are cp-N, worker-N and spare-N, each counted from 0.
type Cluster struct {
	Provider   string
	Kubernetes release.Version
	// ClusterAPI is the release of the managers. Only CAPD has one.
	ClusterAPI    release.Version
	ControlPlanes int
	// Later and LaterWorkers count those that the steps make Cluster API add. Their numbers follow the first ones'.
	Later, LaterWorkers int
	// SelfHosted runs Cluster API's managers in the cluster itself.
	SelfHosted bool
	Workers    int
	// Spares are booted but not joined.
	Spares    int
	DualStack bool
	// NoLeaderElection runs the controller manager and the scheduler without leases.
	NoLeaderElection bool
	// ECDSA has kubeadm make keys of that kind, in place of RSA.
	ECDSA bool
	// Versions maps a component to the version that it starts at, where that is not the release's own.
	// Kubernetes' components and coredns have a leading v, and etcd has its image's tag, such as 3.5.21-0.
	Versions map[string]string
	Patches  []Patch
	Disks    []Disk
	Own
}

// Managed reports whether Cluster API runs the cluster.
func (c Cluster) Managed() bool { return clusters.CapabilitiesOf(c.Provider).Managed }

func providerNames() []string {
	return Each(clusters.Providers(), func(provider clusters.Capabilities) string { return provider.Name })
}

// Patch is one of kubeadm's patches, which init, join and upgrade all apply.
type Patch struct {
	// Target is etcd, kube-apiserver, kube-controller-manager, kube-scheduler or kubeletconfiguration.
	Target string
	// Type is strategic, merge or json.
	Type string
	YAML string
}

// Disk is a directory of a node that disk faults can act on.
type Disk = clusters.Disk

// Timeouts are the upstream timers that a scenario changes. Zero keeps the upstream default.
type Timeouts struct {
	// UpgradeManifests is how long kubeadm waits for a static pod to change (5m).
	UpgradeManifests time.Duration
	// EtcdAPICall is how long kubeadm upgrade repeats one call to etcd (2m).
	EtcdAPICall time.Duration
	// FileCheckFrequency is how often the kubelet lists its manifests directory (20s).
	FileCheckFrequency time.Duration
	// SyncFrequency is how often the kubelet syncs a pod that has had no event (1m).
	SyncFrequency time.Duration
	// APIRequest is how long the apiserver lets a request take, and so how long it takes to stop (1m).
	APIRequest time.Duration
	// CrashBackOff is the longest that the kubelet waits to restart a container (5m).
	CrashBackOff time.Duration
	// Resync is how often Cluster API's managers look at an object that has had no event (10m).
	Resync time.Duration
	// EtcdDial is how long KCP tries to connect to an etcd member (10s).
	EtcdDial time.Duration
	// StartupProbe is how soon and how often the kubelet asks whether a static pod of a Machine has started (10s).
	StartupProbe time.Duration
	// PodsReady is how long a control plane's Machine waits for its static pods after kubeadm (not at all).
	PodsReady time.Duration
}

// Step is one action with a deadline.
type Step struct {
	// Number counts from 1 through the plan's Sections.
	Number int
	ID     string
	// Timeout runs from the moment that When is met.
	Timeout time.Duration
	// OwnTimeout is true if the file gives it.
	OwnTimeout bool
	// When holds a fault step back until an event. From the first step that has one, the fault runs beside the trigger.
	When Condition
	// Kind is the action's key in a scenario file.
	Kind   string
	Action Action
	// Fault is true if the action injects one. Heals is the id of the step whose fault it undoes.
	Fault bool
	Heals string
	// Cause is true of an operation that may stand for a fault.
	Cause bool
	// Repeatable is true if the file may give it Repeats.
	Repeatable bool
	// Repeats is how often the action is taken again, each time with the whole Timeout.
	Repeats int
	// Retries is how often a step that fails is taken again, as an operator would.
	Retries int
}

// Changes reports whether the step could be what makes the fault arm differ from the control.
func (s Step) Changes() bool { return s.Fault || s.Cause }

// Action is what a step does. It says so in one line.
type Action interface{ fmt.Stringer }

// Condition is an event to wait for.
type Condition interface{ fmt.Stringer }

// Check is one part of a signature: something that must be true.
type Check interface{ fmt.Stringer }

// The invariants, by the names that results and waivers use.
const (
	APIReady          = "api-ready"
	EtcdHealthy       = "etcd-healthy"
	EtcdMembership    = "etcd-membership"
	EtcdConsistent    = "etcd-consistent"
	NoLostWrites      = "no-lost-writes"
	Linearizable      = "linearizable"
	VersionsConverged = "versions-converged"
	StaticPodsCurrent = "static-pods-current"
	Stable            = "stable"
	LeadersRenewing   = "leaders-renewing"
	Schedulable       = "schedulable"
	DNSResolves       = "dns-resolves"
	MachinesConverged = "machines-converged"
	WorkloadsReady    = "workloads-ready"
	ServicesAnswer    = "services-answer"
	EditsKept         = "edits-kept"
)

// Invariants returns the name of every invariant, in the order of the constants.
func Invariants() []string {
	return []string{
		APIReady, EtcdHealthy, EtcdMembership, EtcdConsistent, NoLostWrites, Linearizable,
		VersionsConverged, StaticPodsCurrent, Stable, LeadersRenewing, Schedulable, DNSResolves, MachinesConverged, WorkloadsReady,
		ServicesAnswer, EditsKept,
	}
}

// SafetyInvariants returns those that are about lost or wrong data, and so count whatever else has happened.
func SafetyInvariants() []string { return []string{NoLostWrites, Linearizable, EtcdConsistent} }
