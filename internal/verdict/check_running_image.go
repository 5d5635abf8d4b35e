package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "runningImage", Fields: "node container unchanged",
		Doc: "The container runs the same image as before the fault (`unchanged: true`) or another (`false`).",
	}, func(a scenario.Args) RunningImageCheck {
		return RunningImageCheck{a.Node(), a.Required("container").Label(), a.Required("unchanged").Boolean()}
	})
}

type RunningImageCheck struct {
	Node, Container string
	Unchanged       bool
}

func (c RunningImageCheck) String() string {
	return fmt.Sprintf("%s on %s runs %s before the fault", c.Container, c.Node, scenario.Either(c.Unchanged, "the same image as", "another image than"))
}

func (RunningImageCheck) traits() traits { return traits{once: true, needsRest: true} }

func (want RunningImageCheck) judge(s saved, _ window) Check {
	check := Check{Status: NotChecked, Evidence: s.pointInto(evidence.AfterFile, fmt.Sprintf(`"hostname": %q`, s.hostname(want.Node)), fmt.Sprintf(`"name": %q`, want.Container), `"images"`)}
	var seen [2][]evidence.Container
	for i, state := range []*evidence.State{s.before, s.after} {
		if state == nil {
			check.Detail = "the cluster's state was not saved"
			return check
		}
		for _, node := range state.Nodes {
			if node.Name != want.Node {
				continue
			}
			if node.Containers.Error != "" {
				check.Detail = node.Containers.Error
				return check
			}
			seen[i] = node.Running(want.Container)
		}
	}
	before, after := seen[0], seen[1]
	check.Status, check.Detail = Absent, fmt.Sprintf("before: %s; after: %s", describe(before), describe(after))
	if len(before) == 0 || len(after) == 0 {
		return check
	}
	// A crash loop, or an image on its way out, is caught running now and then.
	if slices.ContainsFunc(after, func(c evidence.Container) bool { return s.after.Time.Sub(c.Created) < evidence.Quiet }) {
		check.Detail += ", only just started"
		return check
	}
	differs := func(c evidence.Container) bool { return (c.ImageID == before[0].ImageID) != want.Unchanged }
	if !slices.ContainsFunc(after, differs) {
		check.Status = Matched
	}
	return check
}

func describe(containers []evidence.Container) string {
	if len(containers) == 0 {
		return "not running"
	}
	var images []string
	for _, container := range containers {
		if len(container.Images) == 0 {
			images = append(images, container.ImageID)
		}
		images = append(images, container.Images...)
	}
	return strings.Join(images, ", ")
}
