package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

const (
	// oldestClusterAPIMinor is the first release line that has been run.
	oldestClusterAPIMinor = 3
	// maxMachines is what a cluster's network has addresses for.
	maxMachines = 14
)

func checkClusterAPI(version release.Version) error {
	if version.Major != 1 || !version.AtLeast(oldestClusterAPIMinor) {
		return fmt.Errorf("the release %s of Cluster API is not supported; v1.%d.0 or a later v1 is needed", version, oldestClusterAPIMinor)
	}
	return nil
}

// checkProvider refuses the fields that the provider cannot honour.
func (d draft) checkProvider(c Cluster) {
	clusterAPI := d.cluster.clusterAPI
	if !c.Managed() {
		if clusterAPI.line != 0 {
			d.failf(clusterAPI.line, "clusterAPI needs provider: capd")
		}
		if c.SelfHosted {
			d.failf(d.cluster.fields["selfHosted"].line, "selfHosted needs provider: capd")
		}
		if c.ECDSA {
			d.failf(d.cluster.fields["keys"].line, "keys: ecdsa needs provider: capd; on kind, choose the keys in cluster.kubeadmConfig")
		}
		for _, manager := range release.Managers() {
			if c.Versions[manager] != "" {
				d.failf(d.cluster.fields["versions"].line, "the manager %s needs provider: capd", manager)
			}
		}
		return
	}
	switch {
	case d.cluster.flawed("clusterAPI"):
	case clusterAPI.line == 0:
		d.failf(d.cluster.line, "provider capd needs cluster.clusterAPI, the release of the managers, such as v1.14.2")
	case checkClusterAPI(clusterAPI.Version) != nil:
		d.failf(clusterAPI.line, "%v", checkClusterAPI(clusterAPI.Version))
	}
	for _, field := range []struct {
		name, why string
		set       bool
	}{
		{"spares", "a node comes with its Machine", c.Spares > 0},
		{"leaderElection: false", "a rollout has two control planes", c.NoLeaderElection},
		{"versions: kube-proxy", "KCP sets that to its own version", c.Versions["kube-proxy"] != ""},
	} {
		if key, _, _ := strings.Cut(field.name, ":"); field.set && !d.cluster.flawed(key) {
			d.failf(d.cluster.fields[key].line, "provider capd cannot have %s, since %s", field.name, field.why)
		}
	}
	if count := len(c.NodeNames()); count > maxMachines && !d.unsureNodes() {
		d.failf(d.cluster.line, "the steps come to %d Machines in all, over the limit of %d", count, maxMachines)
	}
}

// Pool is the Machines of one role, as the steps so far leave them.
type Pool struct {
	Replicas int
	Version  release.Version
	// Added counts those that came after the first.
	Added int
}

// Scale notes a new number of replicas.
func (p *Pool) Scale(replicas int) {
	p.Added, p.Replicas = p.Added+max(replicas-p.Replicas, 0), replicas
}

// Roll notes a rollout.
func (p *Pool) Roll(to release.Version) {
	if to != p.Version {
		p.Added, p.Version = p.Added+p.Replicas, to
	}
}

// Adding is an action that may make Cluster API add Machines.
type Adding interface {
	Add(controlPlanes, workers *Pool)
}

// laterMachines counts the Machines that the steps add in any arm. The fault may come before the trigger, at its end, or not at all.
func (d draft) laterMachines() (controlPlanes, workers int) {
	for _, steps := range [][]draftStep{d.steps(), slices.Concat(d.arrange.steps, d.trigger.steps, d.fault.steps, d.remedy.steps)} {
		planes, pool := d.poolsAfter(steps)
		controlPlanes, workers = max(controlPlanes, planes.Added), max(workers, pool.Added)
	}
	return controlPlanes, workers
}

func (d draft) poolsAfter(steps []draftStep) (planes, workers Pool) {
	c := d.cluster
	planes, workers = Pool{Replicas: c.ControlPlanes, Version: c.kubernetes.Version}, Pool{Replicas: c.Workers, Version: c.kubernetes.Version}
	// scaledFrom has, by a step's id, the workers that a heal of it asks for again.
	scaledFrom := map[string]int{}
	for _, step := range steps {
		action, before := step.Action, workers.Replicas
		if upgrade, is := action.(Upgrade); is {
			action = upgrade.WithTarget(cmp.Or(step.to, c.upgradeTo).Version)
		}
		if adding, is := action.(Adding); is {
			adding.Add(&planes, &workers)
		}
		if replicas, scaled := scaledFrom[step.Heals]; scaled && step.Heals != "" {
			workers.Scale(replicas)
		} else if workers.Replicas != before {
			scaledFrom[step.ID] = before
		}
	}
	return planes, workers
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
