package clusters

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/internal/release"
)

// Provider makes clusters in one way. Package providers has them by name.
type Provider interface {
	// Prepare gets an engine and every image, so that no cluster waits for a build. Calls must not overlap.
	Prepare(ctx context.Context, spec Spec) (Prepared, error)
	// Predict says what Prepare would have to build, or why it would fail. It starts nothing and changes nothing.
	Predict(ctx context.Context, spec Spec) (builds []string, err error)
}

// Shape is what a cluster is like once it has started.
type Shape struct {
	Kubernetes                     release.Version
	ControlPlanes, Workers, Spares int
	DualStack, NoLeaderElection    bool
	// RequestTimeout is the apiserver's, and the other timers are the kubelet's. Zero keeps a default.
	FileCheckFrequency, SyncFrequency, CrashBackOff, StartupProbe, RequestTimeout time.Duration
	// Patches maps the name of each of kubeadm's patch files to its content.
	Patches map[string]string
	Disks   []Disk
}

// KubeletSettings are the lines of a KubeletConfiguration that every provider sets.
func (s Shape) KubeletSettings() string {
	// The kubelet exits if it cannot lower its own OOM score, which takes a capability that nodes lack.
	lines := "oomScoreAdj: 0\n"
	if s.FileCheckFrequency > 0 {
		lines += fmt.Sprintf("fileCheckFrequency: %s\n", s.FileCheckFrequency)
	}
	if s.SyncFrequency > 0 {
		lines += fmt.Sprintf("syncFrequency: %s\n", s.SyncFrequency)
	}
	if s.CrashBackOff > 0 {
		lines += fmt.Sprintf("crashLoopBackOff: {maxContainerRestartPeriod: %s}\n", s.CrashBackOff)
		// From 1.35 the gate is on by default, and a kubelet may be three releases behind its cluster.
		if !s.Kubernetes.AtLeast(35 + 3) {
			lines += "featureGates: {KubeletCrashLoopBackOffMax: true}\n"
		}
	}
	return lines
}

// StartPatches are kubeadm's patches for the static pods that start with one of these images, by their components.
// They leave out etcd, whose flags kubeadm chooses by the tag in its configuration.
func StartPatches(images map[string]string) map[string]string {
	patches := map[string]string{}
	for _, pod := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		if image, ok := images[pod]; ok {
			patches[pod+StartSuffix+"+strategic.yaml"] = fmt.Sprintf("spec: {containers: [{name: %s, image: %q}]}\n", pod, image)
		}
	}
	return patches
}

// Spec describes a cluster, and the releases that it will run. Capabilities say which fields a provider takes.
type Spec struct {
	Shape
	Own        Own
	ClusterAPI release.Version
	// Targets are the releases that it is upgraded to, in order.
	Targets []release.Version
	// Versions maps a component to the version that it starts at, where that is not the release's own.
	Versions map[string]string
	// Containerds are the releases of containerd that steps upgrade to.
	Containerds []release.Version
	// Binaries are the user's builds.
	Binaries []release.Binary
	// Later and LaterWorkers count the control planes and the workers that Cluster API will be asked to add.
	Later, LaterWorkers int
	// SelfHosted moves Cluster API's managers into the cluster. Resync is their --sync-period, unless it is zero.
	SelfHosted bool
	Resync     time.Duration
	// EtcdDial is KCP's --etcd-dial-timeout-duration, unless it is zero.
	EtcdDial time.Duration
	// PodsReady is how long a control plane's Machine waits for its static pods after kubeadm.
	PodsReady time.Duration
	// ECDSA has kubeadm make keys of that kind on each Machine, in place of RSA.
	ECDSA    bool
	Balancer bool
	// SecretPatches keeps the cluster out of snapshots, which would leave the secret in the cache.
	SecretPatches bool
	// Fresh makes it from its image alone, with no snapshot and no shared volumes.
	Fresh bool
	// MayBeKept asks for an engine that can outlive this process.
	MayBeKept bool
}

// NoSnapshot reports whether each cluster has to be created anew. What a user brings may hold keys.
func (s Spec) NoSnapshot() bool { return s.Fresh || s.SecretPatches || s.Own.Shapes() }

// Disk is a directory of a node that is served through FUSE, so that its faults can be switched while it is in use.
type Disk struct {
	Node, Path string
	// Bytes bounds it, unless it is zero.
	Bytes int64
}

// Prepared is what a provider has gathered for a Spec.
type Prepared struct {
	// Engine says which one runs the clusters.
	Engine string
	// Components lists all that the clusters run, with each part's source and digest.
	Components []release.Component
	// StartImages maps each component that starts at a version of its own to its image.
	StartImages map[string]string
	// Images does the same for all components of each target and, in a Managed cluster, of the first release.
	Images map[release.Version]map[string]string
	// OwnImages are those that have a build of the user's in them.
	OwnImages []release.Component
	// NewCluster names a cluster's nodes, and starts nothing.
	NewCluster func(name string) Instance
}

// Instance is a cluster as its owner sees it. It is also a Joiner or a Managed.
type Instance interface {
	Cluster
	// Start restores the cluster or creates it, and returns when the snapshot that it used was taken, if it used one.
	// What it made stays until Delete, also when it fails. A snapshot from which no fit cluster came is thrown away.
	Start(ctx context.Context, hooks Hooks) (snapshot time.Time, err error)
	// Keep leaves it running, where relapse shell finds it by the names of a plan and an arm.
	Keep(plan, arm string) error
	// Delete removes all that Start made, however far that got.
	Delete(ctx context.Context) error
}

// Hooks are the owner's part in the life of an Instance. All have to be set.
type Hooks struct {
	// Phase runs one part of the start, and gives it the log of that name.
	Phase func(what, logName string, work func(log io.Writer) error) error
	// Tell gets a line of progress.
	Tell func(line string)
	// Settle returns once a cluster that has been created, and not restored, is fit for a snapshot.
	Settle func(context.Context) error
	// Arrangement lists what Settle changes in the cluster, and so tells snapshots apart. It may be empty.
	Arrangement []string
	// Accept ends the start. It returns once the cluster is fit for its owner.
	Accept func(context.Context) error
	// Leaving is the last chance to read a node that the provider is about to remove.
	Leaving func(context.Context, Node)
}

// Capabilities say what a provider can do. Nothing else goes by a provider's name.
type Capabilities struct {
	// Name is the provider's in a scenario file.
	Name string
	// Managed clusters are run by Cluster API, and are a Managed. They always have a balancer and no spares,
	// and change by replacing Machines. Any other cluster is a Joiner, and is upgraded in place.
	Managed bool
}

// Providers lists them, the default first. A program can read a scenario of one that it is not linked with.
func Providers() []Capabilities { return []Capabilities{{Name: "kind"}, {Name: "capd", Managed: true}} }

// CapabilitiesOf gives none for a name that is no provider's.
func CapabilitiesOf(name string) Capabilities {
	for _, provider := range Providers() {
		if provider.Name == name {
			return provider
		}
	}
	return Capabilities{}
}
