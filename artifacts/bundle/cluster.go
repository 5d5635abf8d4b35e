package bundle

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
	"github.com/relapse/relapse/internal/steps"
)

// kindName is not kind's default, which the reader is likely to have in use.
const kindName = "repro"

// kubeconfig has a name that none of the reader's own is likely to have.
const kubeconfig = kindName + ".kubeconfig"

// cluster fills the template that makes a plan's cluster with kind and clusterctl. Its patches and programs are where a
// run has them, so the steps also work on a cluster that relapse has kept.
type cluster struct {
	scenario.Cluster
	Plan     scenario.Plan
	Spec     clusters.Spec
	Timeouts scenario.Timeouts
	masks    steps.Masks
	// workers leaves out the patches of the control plane.
	workers bool
}

func clusterOf(s steps.Shell) cluster {
	return cluster{s.Plan.Cluster, s.Plan, s.Plan.Spec(), s.Plan.TimeoutsInForce(), s.Masks, false}
}

func (c cluster) commands() string {
	text := fill(templates, scenario.Either(c.Managed(), "capd", "kind")+".sh.tmpl", c)
	// What an earlier attempt has left, such as the Machines' names, would mislead the steps.
	const fresh = "if " + madeHere + "; then echo 'A cluster was made here before. Use an empty directory.' >&2; exit 1; fi\n"
	return fresh + strings.Join(append(terminal{Plan: c.Plan}.definitions(text), text), "\n")
}

func (cluster) Name() string        { return kindName }
func (cluster) Kubeconfig() string  { return kubeconfig }
func (cluster) ClusterName() string { return steps.ClusterName }
func (cluster) PatchDir() string    { return clusters.Patches }
func (cluster) Staged() string      { return path.Dir(clusters.Patches) }
func (c cluster) Machines() int     { return c.ControlPlanes + c.Workers }

func (c cluster) Releases() []release.Version {
	return append([]release.Version{c.Kubernetes}, c.Plan.Targets()...)
}

// Untainted lets pods run on the control planes. kind insists on taking a lone node's taint off itself.
func (c cluster) Untainted() bool { return c.Workers == 0 && c.CanGrow() }

// Registrations are the kinds of kubeadm's configuration that need a patch.
func (c cluster) Registrations() []string {
	if len(c.Patches()) == 0 && !c.Untainted() {
		return nil
	}
	return []string{"InitConfiguration", "JoinConfiguration"}[:min(len(c.NodeNames()), 2)]
}

// container is kind's name for a node. A spare is made as a control plane.
func (c cluster) container(node string) string {
	role := scenario.Either(scenario.IsWorker(node), "worker", "control-plane")
	alike := slices.DeleteFunc(c.NodeNames(), func(other string) bool { return scenario.IsWorker(other) != scenario.IsWorker(node) })
	if i := slices.Index(alike, node); i > 0 {
		role += fmt.Sprint(i + 1)
	}
	return kindName + "-" + role
}

func (c cluster) SpareNames() []string {
	return scenario.Each(c.NodeNames()[c.Machines():], c.container)
}

func (c cluster) Kubelet() string {
	return c.Spec.KubeletSettings() + scenario.Either(c.Kubernetes.AtLeast(31), "failCgroupV1: false\n", "")
}

// KubeletFlags has what a Machine's kubelet cannot get from a patch.
func (c cluster) KubeletFlags() string {
	own := scenario.Either(c.DualStack, []string{`--node-ip=$(hostname -I | awk '{ print $1 "," $2 }')`}, nil)
	if !c.Kubernetes.AtLeast(kubeadm.SystemdMinor) {
		own = append(own, `$(grep -qF SystemdCgroup\ =\ true /etc/containerd/config.toml || echo --cgroup-driver=cgroupfs)`)
	}
	return strings.Join(append(own, c.Spec.MachineKubeletFlags()...), " ")
}

// Patches maps the name of each of kubeadm's patch files to its content. kubeadm applies them in the order of their names.
func (c cluster) Patches() map[string]string {
	patches := c.Spec.MachinePatches()
	if !c.Managed() {
		images := map[string]string{}
		for name, version := range c.Versions {
			images[name] = c.Kubernetes.Registry() + "/" + name + ":" + version
		}
		patches = clusters.StartPatches(images)
	}
	maps.Copy(patches, c.Spec.Patches)
	maps.DeleteFunc(patches, func(name, text string) bool {
		return !shell.Pastable(text) || c.workers && !strings.HasPrefix(name, "kubeletconfiguration")
	})
	return patches
}

func (c cluster) ForWorkers() cluster {
	c.workers = true
	return c
}

// ManagerVersions maps the namespace of each manager that has a release of its own to that.
func (c cluster) ManagerVersions() map[string]string {
	versions := map[string]string{}
	for _, manager := range release.Managers() {
		if namespace, _ := release.ManagerLease(manager); c.Versions[manager] != "" {
			versions[namespace] = c.Versions[manager]
		}
	}
	return versions
}

// timers has a row for each setting that saves time and is not upstream's: its name, its value and upstream's.
func (c cluster) timers() (rows [][3]string) {
	for _, t := range c.Timeouts.Changes() {
		rows = append(rows, [3]string{t.Setting, scenario.Short(t.Value), scenario.Short(t.Upstream)})
	}
	if c.NoLeaderElection {
		rows = append(rows, [3]string{"Leader election of kube-controller-manager and kube-scheduler", "off", "on"})
	}
	if c.ECDSA {
		rows = append(rows, [3]string{"The keys that kubeadm makes", "ECDSA", "RSA"})
	}
	if c.Spec.BootstrapTimeout() {
		rows = append(rows, [3]string{"CAPD's bootstrapTimeout", "8m", "3m"})
	}
	if c.Managed() && !c.SelfHosted {
		rows = append(rows, [3]string{"The managers' leader election and liveness probes", "off", "on"})
	}
	return rows
}

// gaps names what the run's cluster had, and the commands do not give it.
func (c cluster) gaps() (gaps []string) {
	set := scenario.Either(c.Managed(), append(release.Managers(), "etcd", "coredns"), kubeadm.StaticPods())
	for _, name := range slices.Sorted(maps.Keys(c.Versions)) {
		if !slices.Contains(set, name) {
			gaps = append(gaps, fmt.Sprintf("%s at %s from the start", name, c.Versions[name]))
		}
	}
	for _, patch := range c.Cluster.Patches {
		if !shell.Pastable(patch.YAML) {
			gaps = append(gaps, "a patch of "+patch.Target+" that cannot be pasted")
		} else if c.masks.In(patch.YAML) {
			gaps = append(gaps, "the secret in a patch of "+patch.Target+", which is masked above")
		}
	}
	for _, disk := range c.Disks {
		gaps = append(gaps, fmt.Sprintf("%s on %s as a FUSE file system that can be slowed, filled or made to fail", disk.Path, disk.Node))
	}
	return append(gaps, c.DescribeOwn()...)
}
