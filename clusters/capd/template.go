package capd

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"text/template"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
)

//go:embed cluster.yaml.tmpl
var clusterText string

var clusterTemplate = template.Must(template.New("cluster").Parse(clusterText))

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
	if c.management.ClusterAPI.AtLeast(v1beta2Minor) {
		return dialect{"v1beta2", true, "Dev"}
	}
	return dialect{"v1beta1", false, "Docker"}
}

func (c *Cluster) manifests() ([]byte, error) {
	pods, services := c.management.kind.Network.Subnets()
	var out bytes.Buffer
	err := clusterTemplate.Execute(&out, struct {
		Spec
		dialect
		Pods, Services, PatchDir string
	}{c.Spec, c.dialect(), pods, services, clusters.Patches})
	return out.Bytes(), err
}

// patches carry the settings that Cluster API has no field for. Their names put them ahead of the scenario's own.
func (c *Cluster) patches() map[string]string {
	// The kubelet exits if it cannot lower its own OOM score, which takes a capability that nodes lack.
	kubelet := "oomScoreAdj: 0\nfailCgroupV1: false\nimageGCHighThresholdPercent: 100\n"
	kubelet += nodes.KubeletTimers(c.FileCheckFrequency, c.SyncFrequency)
	patches := map[string]string{"kubeletconfiguration-relapse+merge.yaml": kubelet}
	if c.RequestTimeout > 0 {
		patches["kube-apiserver-relapse+json.yaml"] = fmt.Sprintf("[{op: add, path: /spec/containers/0/command/-, value: --request-timeout=%s}]\n", c.RequestTimeout)
	}
	maps.Copy(patches, c.Patches)
	return patches
}
