package scenario

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

const (
	// oldestClusterAPIMinor is the first release line whose CAPD lets a slow node take its time to join.
	oldestClusterAPIMinor = 7
	// maxMachines is what a cluster's network has addresses for.
	maxMachines = 14
)

// checkProvider refuses the fields that the provider cannot honour.
func (d draft) checkProvider(c Cluster) {
	clusterAPI := d.cluster.clusterAPI
	if !c.Managed() {
		if clusterAPI.line != 0 {
			d.failf(clusterAPI.line, "clusterAPI needs provider: capd")
		}
		return
	}
	switch {
	case d.cluster.flawed("clusterAPI"):
	case clusterAPI.line == 0:
		d.failf(d.cluster.line, "provider capd needs cluster.clusterAPI, the release of the managers, such as v1.14.2")
	case clusterAPI.Major != 1 || !clusterAPI.AtLeast(oldestClusterAPIMinor):
		d.failf(clusterAPI.line, "Cluster API %s is not supported; v1.%d.0 or a later v1 is needed", clusterAPI.Version, oldestClusterAPIMinor)
	}
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"workers", c.Workers > 0}, {"spares", c.Spares > 0}, {"ipFamily: dual", c.DualStack},
		{"versions", len(c.Versions) > 0}, {"leaderElection: false", c.NoLeaderElection},
	} {
		if key, _, _ := strings.Cut(field.name, ":"); field.set && !d.cluster.flawed(key) {
			d.failf(d.cluster.line, "provider capd makes IPv4 control planes of one release, so it cannot have %s", field.name)
		}
	}
	if c.ControlPlanes+c.Later > maxMachines && !d.unsureNodes() {
		d.failf(d.cluster.line, "the steps come to %d Machines in all, over the limit of %d", c.ControlPlanes+c.Later, maxMachines)
	}
}

// Scaling is an action that changes the number of Machines.
type Scaling interface{ ScalesTo() int }

// laterMachines counts the Machines that rollouts and scaling add.
func (d draft) laterMachines() (later int) {
	replicas, current := d.cluster.ControlPlanes, d.cluster.kubernetes.Version
	for _, step := range d.steps() {
		switch action := step.Action.(type) {
		case Upgrade:
			if to := cmp.Or(step.to, d.cluster.upgradeTo).Version; to != current && step.Kind == "rollout" {
				later, current = later+replicas, to
			}
		case Scaling:
			later, replicas = later+max(action.ScalesTo()-replicas, 0), action.ScalesTo()
		}
	}
	return later
}

func checkCAPDStart(start release.Version) error {
	if !start.AtLeast(kubeletPatchMinor) {
		return fmt.Errorf("%s is too old for provider capd, which needs Kubernetes 1.%d or later to configure the kubelet", start, kubeletPatchMinor)
	}
	return nil
}

// NeedsMachines refuses what is being read on a cluster that Cluster API does not run.
func (a Args) NeedsMachines() { a.needsMachines(a.Value) }

func (a Args) needsMachines(v Value) {
	a.Demand(v, func(s Scope) error {
		if !s.Cluster.Managed() {
			return fmt.Errorf("%s needs Cluster API, so set cluster.provider to capd", v.name)
		}
		return nil
	})
}

// NeedsKubeadm refuses it on one that Cluster API does run, and says what to use there.
func (a Args) NeedsKubeadm(instead string) {
	a.Demand(a.Value, func(s Scope) error {
		if s.Cluster.Managed() {
			return fmt.Errorf("%s would go behind Cluster API's back; with provider capd, use %s", a.name, instead)
		}
		return nil
	})
}

// Manager reads the field of that name.
func (a Args) Manager() string {
	field := a.Optional("manager")
	a.needsMachines(field)
	return field.OneOf(release.Managers()...)
}
