package framework

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/relapse/relapse/internal/scenario"
)

// Upgrade is a rehearsal that needs no file. Its paths are relative to the working directory.
type Upgrade struct {
	From string
	// To has the release to end at, after those to pass through, if they matter.
	To []string
	// Zero stands for one control plane.
	ControlPlanes, Workers int
	KubeadmConfig          string
	// Files are each PATH:PATH-ON-THE-NODES.
	Files             []string
	Images, Manifests []string
}

// Rehearse returns the plan of an upgrade, as if a file had it.
func Rehearse(u Upgrade) (Plan, error) {
	sketch := scenario.NewSketch("rehearsal")
	sketch.Cluster = scenario.SketchCluster{
		Kubernetes: u.From, UpgradeTo: u.To, ControlPlanes: u.ControlPlanes, Workers: u.Workers, KubeadmConfig: u.KubeadmConfig, Images: u.Images,
	}
	for _, file := range u.Files {
		at := strings.LastIndex(file, ":/")
		if at < 0 {
			return Plan{}, fmt.Errorf("the file %q: want PATH:/PATH/ON/THE/NODES", file)
		}
		sketch.Cluster.Files = append(sketch.Cluster.Files, scenario.SketchFile{From: file[:at], To: file[at+1:]})
	}
	if len(u.Manifests) > 0 {
		sketch.Arrange = []scenario.SketchStep{{Apply: &scenario.SketchApply{Files: u.Manifests}}}
	}
	text, err := sketch.YAML(nil)
	if err != nil {
		return Plan{}, err
	}
	parsed, err := scenario.Parse("", text)
	if err != nil {
		return Plan{}, scenario.WithoutLines(err)
	}
	plan := parsed.Plans[0]
	plan.Dir, err = os.Getwd()
	return Plan{plan}, errors.Join(err, check(plan))
}
