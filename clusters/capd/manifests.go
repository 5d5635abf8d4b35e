package capd

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"strings"
	"text/template"

	"github.com/relapse/relapse/clusters"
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

// v1beta2Minor is the first release line that has that API version.
const v1beta2Minor = 11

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

// patches carry the settings that Cluster API has no field for. Their names put them ahead of the scenario's own.
func (c *Cluster) patches(booted release.Version) map[string]string {
	kubelet := c.KubeletSettings() + "failCgroupV1: false\nimageGCHighThresholdPercent: 100\n"
	patches := map[string]string{"kubeletconfiguration-relapse+merge.yaml": kubelet}
	if c.RequestTimeout > 0 {
		patches["kube-apiserver-relapse+json.yaml"] = fmt.Sprintf("[{op: add, path: /spec/containers/0/command/-, value: --request-timeout=%s}]\n", c.RequestTimeout)
	}
	if seconds := int(c.StartupProbe.Seconds()); seconds > 0 {
		for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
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
