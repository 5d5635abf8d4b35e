package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

const (
	MaxControlPlanes = 5
	MaxWorkers       = 3
	maxSpares        = 3
)

var clusterFields = append([]string{
	"provider", "clusterAPI", "selfHosted", "kubernetes", "upgradeTo", "controlPlanes", "workers", "spares",
	"ipFamily", "leaderElection", "keys", "versions", "patches", "disks",
}, ownFields...)

// draftCluster is a cluster with the lines to blame if its fields do not fit together.
type draftCluster struct {
	Cluster
	line, electionLine                int
	kubernetes, upgradeTo, clusterAPI located
	patchLines                        []int
	diskRules, fileRules              []rule
	// stops has all that upgradeTo gives.
	stops []release.Version
	// fields has each field where it was last given, or may have been meant.
	fields map[string]Value
}

func (c draftCluster) flawed(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return c.fields[key].Flawed() })
}

// unsureNodes reports whether a mistake hides which nodes the cluster has, and of what kind.
func (d draft) unsureNodes() bool {
	c := d.cluster
	if !c.Managed() {
		return c.line == 0 || c.clusterAPI.line != 0 || c.flawed("provider", "controlPlanes", "workers", "spares")
	}
	return c.flawed("controlPlanes", "workers", "selfHosted", "kubernetes") || slices.ContainsFunc(d.steps(), func(step draftStep) bool {
		_, adds := step.Action.(Adding)
		return d.hidesTarget(step) || adds && step.at.Flawed()
	})
}

// cluster returns c overridden by the fields of v.
func (v Value) cluster(c draftCluster) draftCluster {
	if !v.Given() && !v.reader.flaws[v.place] {
		return c
	}
	m := v.mapping("field", clusterFields...)
	inherited := c.fields
	c.line, c.fields = v.line, map[string]Value{}
	for _, key := range clusterFields {
		if c.fields[key] = m.Optional(key); !c.fields[key].Given() && !c.fields[key].Flawed() {
			c.fields[key] = inherited[key]
		}
	}
	c.Provider = cmp.Or(m.Optional("provider").OneOf(providerNames()...), c.Provider)
	c.clusterAPI = m.Optional("clusterAPI").version(c.clusterAPI)
	if self := m.Optional("selfHosted"); self.Given() {
		c.SelfHosted = self.Boolean()
	}
	c.kubernetes = m.Optional("kubernetes").version(c.kubernetes)
	if to := m.Optional("upgradeTo"); to.Given() {
		c.stops, c.upgradeTo = to.stops()
	}
	c.ControlPlanes = m.Optional("controlPlanes").ControlPlanes(c.ControlPlanes)
	c.Workers = m.Optional("workers").Integer(c.Workers, 0, MaxWorkers)
	c.Spares = m.Optional("spares").Integer(c.Spares, 0, maxSpares)
	if family := m.Optional("ipFamily"); family.Given() {
		c.DualStack = family.OneOf("ipv4", "dual") == "dual"
	}
	if election := m.Optional("leaderElection"); election.Given() {
		c.NoLeaderElection, c.electionLine = !election.Boolean(), election.line
	}
	if keys := m.Optional("keys"); keys.Given() {
		c.ECDSA = keys.OneOf("rsa", "ecdsa") == "ecdsa"
	}
	if versions := m.Optional("versions"); versions.Given() {
		c.Versions = versions.componentVersions()
	}
	if patches := m.Optional("patches"); patches.Given() {
		c.Patches, c.patchLines = patches.patches()
	}
	if disks := m.Optional("disks"); disks.Given() {
		c.Disks, c.diskRules = disks.disks()
	}
	return m.own(c)
}

func (v Value) ControlPlanes(fallback int) int {
	count := v.wholeNumber(fallback)
	if count < 1 || count > MaxControlPlanes || count%2 == 0 {
		v.Failf("%s must be 1, 3 or 5, not %d", v.name, count)
	}
	return count
}

func (d draft) resolveCluster() Cluster {
	c := d.cluster.Cluster
	c.Kubernetes, c.ClusterAPI = d.cluster.kubernetes.Version, d.cluster.clusterAPI.Version
	if c.Managed() {
		c.Later, c.LaterWorkers = d.laterMachines()
	}
	c.Versions, c.Patches, c.Disks = maps.Clone(c.Versions), slices.Clone(c.Patches), slices.Clone(c.Disks)
	if d.cluster.kubernetes.line == 0 && !d.cluster.flawed("kubernetes") {
		d.failf(d.cluster.line, "cluster.kubernetes is missing; give the release to start from, such as v1.33.4")
	}
	if !d.cluster.flawed("provider") {
		d.checkProvider(c)
		d.checkOwn(c)
	}
	if c.NoLeaderElection && c.CanGrow() && !c.Managed() && !d.cluster.flawed("leaderElection", "controlPlanes", "spares") {
		d.failf(d.cluster.electionLine, "leaderElection: false needs one control plane and no spares, or several schedulers would act at once")
	}
	return c
}

// Balancer is what an APIServerCheck calls the load balancer in front of the apiservers.
const Balancer = "balancer"

// NodeNames returns the control planes, then the workers, then the spares.
func (c Cluster) NodeNames() []string {
	return slices.Concat(numbered("cp", c.ControlPlanes+c.Later), numbered("worker", c.Workers+c.LaterWorkers), numbered("spare", c.Spares))
}

func numbered(prefix string, count int) []string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%d", prefix, i))
	}
	return names
}

func IsWorker(node string) bool { return strings.HasPrefix(node, "worker-") }

// CanGrow reports whether there can be a second control plane, and so whether there is a balancer.
func (c Cluster) CanGrow() bool { return c.Managed() || c.ControlPlanes+c.Spares > 1 }

// Size is how many nodes run at most at one time. On CAPD those include the management node and a rollout's extra one.
func (c Cluster) Size() int {
	if c.Managed() {
		return c.ControlPlanes + c.Workers + Either(c.SelfHosted, 0, 1) + min(c.Later+c.LaterWorkers, 1)
	}
	return c.ControlPlanes + c.Workers + c.Spares
}
