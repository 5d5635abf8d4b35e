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

func (c *Cluster) dialect() dialect {
	if clusters.V1Beta2(c.ClusterAPI) {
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
	HasWorkers              bool
}

func (c *Cluster) values(at release.Version) values {
	pods, services := c.network.Subnets()
	return values{
		Cluster: c, dialect: c.dialect(), Release: at, Pods: strings.Split(pods, ","), Services: strings.Split(services, ","),
		PatchDir: clusters.Patches, Etcd: c.Versions["etcd"], CoreDNS: c.Versions["coredns"], HasWorkers: c.hasWorkers(),
	}
}

// hasWorkers reports whether there is a MachineDeployment, which may start with no Machine.
func (p *prepared) hasWorkers() bool { return p.Workers+p.LaterWorkers > 0 }

func (v values) render(name string) ([]byte, error) {
	var out bytes.Buffer
	err := templates.ExecuteTemplate(&out, name, v)
	return out.Bytes(), err
}

func (c *Cluster) manifests() ([]byte, error) { return c.values(c.Kubernetes).render("cluster") }

// withoutAllocator is the patch that turns the allocation of pod CIDRs off, in the releases where that holds all other
// controllers up for 10 s as a controller manager starts to lead. Only relapse's own pod network can do without it.
func withoutAllocator(version release.Version) map[string]string {
	if version.AtLeast(31) {
		return nil
	}
	return map[string]string{"kube-controller-manager-relapse+json.yaml": "[{op: add, path: /spec/containers/0/command/-, value: --allocate-node-cidrs=false}]\n"}
}

// managementPatches trade memory for CPU time, which the cluster beside it is short of.
func managementPatches(version release.Version) map[string]string {
	patches := map[string]string{}
	for _, pod := range kubeadm.StaticPods() {
		patches[pod+"-gc+strategic.yaml"] = fmt.Sprintf("spec: {containers: [{name: %s, env: [{name: GOGC, value: '300'}]}]}\n", pod)
	}
	maps.Copy(patches, withoutAllocator(version))
	return patches
}

func (c *Cluster) patches(booted release.Version) map[string]string {
	patches := c.MachinePatches()
	maps.Copy(patches, withoutAllocator(booted))
	if booted == c.Kubernetes {
		maps.Copy(patches, clusters.StartPatches(c.software.StartImages()))
	}
	maps.Copy(patches, c.Patches)
	return patches
}

// kubeletFlags adds what depends on the node. All Machines share one configuration, which therefore cannot say it.
func (c *Cluster) kubeletFlags(booted release.Version, addresses []netip.Addr) (flags []string) {
	// kubeadm would choose systemd's driver, though the runtime in such a node's image has cgroupfs.
	if !booted.AtLeast(kubeadm.SystemdMinor) {
		flags = append(flags, "--cgroup-driver=cgroupfs")
	}
	if len(addresses) > 1 {
		flags = append(flags, fmt.Sprintf("--node-ip=%s,%s", addresses[0], addresses[1]))
	}
	return append(flags, c.MachineKubeletFlags()...)
}
