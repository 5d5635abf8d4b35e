package capd

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"text/template"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/release"
)

//go:embed cluster.yaml.tmpl
var templatesText string

var templates = template.Must(template.New("").Parse(templatesText))

// dialect is how a release wants its objects written.
type dialect struct {
	Version string
	// Dev is true of v1beta2, with which relapse uses CAPD's Dev kinds. Prefix begins their names.
	Dev    bool
	Prefix string
}

const (
	// v1beta2Minor is the first release line that has that API version.
	v1beta2Minor = 11
	// bootstrapTimeoutMinor is the first whose CAPD lets a slow node take more than three minutes to join.
	bootstrapTimeoutMinor = 7
	// kubeletDefaultsMinor is one from which on CAPD itself tells a kubelet to ignore the host's full disk and its swap.
	kubeletDefaultsMinor = 7
)

func (c *Cluster) dialect() dialect {
	if c.ClusterAPI.AtLeast(v1beta2Minor) {
		return dialect{"v1beta2", true, "Dev"}
	}
	return dialect{"v1beta1", false, "Docker"}
}

// values are what the templates are filled with.
type values struct {
	*Cluster
	dialect
	// Release is that of the Machines.
	Release                 release.Version
	Check                   clusters.HealthCheck
	Pods, Services          []string
	PatchDir, Etcd, CoreDNS string
	// OldRegistry is set where KCP has to be told of that, or it would refuse the release.
	OldRegistry                  string
	HasWorkers, BootstrapTimeout bool
}

func (c *Cluster) values(at release.Version) values {
	pods, services := c.network.Subnets()
	v := values{
		Cluster: c, dialect: c.dialect(), Release: at, Pods: strings.Split(pods, ","), Services: strings.Split(services, ","),
		PatchDir: clusters.Patches, Etcd: c.Versions["etcd"], CoreDNS: c.Versions["coredns"], HasWorkers: c.hasWorkers(),
		BootstrapTimeout: c.ClusterAPI.AtLeast(bootstrapTimeoutMinor),
	}
	if at.Registry() != release.Registry {
		v.OldRegistry = at.Registry()
	}
	return v
}

// hasWorkers reports whether there is a MachineDeployment, which may start with no Machine.
func (p *prepared) hasWorkers() bool { return p.Workers+p.LaterWorkers > 0 }

func (v values) render(name string) ([]byte, error) {
	var out bytes.Buffer
	err := templates.ExecuteTemplate(&out, name, v)
	return out.Bytes(), err
}

func (c *Cluster) manifests() ([]byte, error) { return c.values(c.Kubernetes).render("cluster") }

// patches carry the settings that Cluster API has no field for. Their names put them ahead of the scenario's own.
func (c *Cluster) patches(booted release.Version) map[string]string {
	patches := map[string]string{}
	if c.patchesKubelet() {
		patches["kubeletconfiguration-relapse+merge.yaml"] = c.KubeletSettings() + "failCgroupV1: false\nimageGCHighThresholdPercent: 100\n"
	}
	if c.RequestTimeout > 0 {
		patches["kube-apiserver-relapse+json.yaml"] = fmt.Sprintf("[{op: add, path: /spec/containers/0/command/-, value: --request-timeout=%s}]\n", c.RequestTimeout)
	}
	if seconds := int(c.StartupProbe.Seconds()); seconds > 0 {
		for _, pod := range kubeadm.StaticPods() {
			// A pod has upstream's four minutes all the same.
			const probe = "spec: {containers: [{name: %s, startupProbe: {initialDelaySeconds: %d, periodSeconds: %[2]d, failureThreshold: %d}}]}\n"
			patches[pod+"-probe+strategic.yaml"] = fmt.Sprintf(probe, pod, seconds, 240/seconds)
		}
	}
	if booted == c.Kubernetes {
		maps.Copy(patches, clusters.StartPatches(c.software.StartImages()))
	}
	maps.Copy(patches, c.Patches)
	return patches
}

// patchesKubelet reports whether each kubeadm of the cluster takes a patch for the kubelet.
func (c *Cluster) patchesKubelet() bool {
	first, err := release.Parse(c.Versions["kubeadm"])
	return c.Kubernetes.AtLeast(kubeadm.KubeletPatchMinor) && (err != nil || first.AtLeast(kubeadm.KubeletPatchMinor))
}

// kubeletFlags has what no patch can say. All Machines share one configuration, and so cannot name their own addresses.
func (c *Cluster) kubeletFlags(addresses []netip.Addr) (flags []string) {
	if len(addresses) > 1 {
		flags = append(flags, fmt.Sprintf("--node-ip=%s,%s", addresses[0], addresses[1]))
	}
	if !c.ClusterAPI.AtLeast(kubeletDefaultsMinor) {
		flags = append(flags, "--eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%", "--fail-swap-on=false")
	}
	if c.patchesKubelet() {
		return flags
	}
	if c.FileCheckFrequency > 0 {
		flags = append(flags, "--file-check-frequency="+c.FileCheckFrequency.String())
	}
	if c.SyncFrequency > 0 {
		flags = append(flags, "--sync-frequency="+c.SyncFrequency.String())
	}
	return append(flags, "--oom-score-adj=0", "--image-gc-high-threshold=100")
}
