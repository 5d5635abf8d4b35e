package scenario

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Part is something that a plan might do without: a step before its remedy, or nodes.
type Part struct {
	// Name says what it is.
	Name string
	// step is its number, or 0 for nodes.
	step int
	// field is the cluster's count, which falls by nodes.
	field string
	nodes int
}

// NodeParts has each worker, each spare, and each two control planes after the first.
func (p Plan) NodeParts() []Part {
	return slices.Concat(
		slices.Repeat([]Part{{Name: "a worker", field: "workers", nodes: 1}}, p.Cluster.Workers),
		slices.Repeat([]Part{{Name: "a spare", field: "spares", nodes: 1}}, p.Cluster.Spares),
		slices.Repeat([]Part{{Name: "two control planes", field: "controlPlanes", nodes: 2}}, p.Cluster.ControlPlanes/2))
}

// StepParts has each step of arrange, fault and trigger. A heal at a moment is none, since without it a passing fault
// would last, and the failure be no bug.
func (p Plan) StepParts() (parts []Part) {
	for _, step := range slices.Concat(p.Arrange, p.Fault, p.Trigger) {
		if _, atMoment := step.When.(MomentCondition); !atMoment || step.Heals == "" {
			parts = append(parts, Part{Name: step.Does(), step: step.Number})
		}
	}
	return parts
}

// Without returns the plan less some of its parts, or why the rest makes no plan. The heal of a step goes with it,
// and so do the disks of a node.
func (p Plan) Without(parts []Part) (Plan, error) {
	steps, counts := p.Steps(), map[string]int{"workers": p.Cluster.Workers, "spares": p.Cluster.Spares, "controlPlanes": p.Cluster.ControlPlanes}
	dropped := make([]bool, len(steps))
	for _, part := range parts {
		if part.step == 0 {
			counts[part.field] -= part.nodes
			continue
		}
		for i, step := range steps {
			dropped[i] = dropped[i] || step.Number == part.step || step.Heals != "" && step.Heals == steps[part.step-1].ID
		}
	}
	left := Cluster{ControlPlanes: counts["controlPlanes"], Workers: counts["workers"], Spares: counts["spares"], Later: p.Cluster.Later, LaterWorkers: p.Cluster.LaterWorkers}.NodeNames()
	return p.edit(func(root *yaml.Node) {
		for _, section := range p.Sections() {
			keepItems(root, section.Name, func(i int) bool { return !dropped[section.Steps[i].Number-1] })
		}
		for _, part := range parts {
			if part.step == 0 {
				set(clusterOf(root), part.field, scalar(fmt.Sprint(counts[part.field])))
			}
		}
		keepItems(clusterOf(root), "disks", func(i int) bool { return slices.Contains(left, p.Cluster.Disks[i].Node) })
	})
}

// keepItems thins out the list under a key, and removes the key if that leaves nothing.
func keepItems(mapping *yaml.Node, key string, keep func(index int) bool) {
	var kept []*yaml.Node
	for i, item := range contentOf(get(mapping, key)) {
		if keep(i) {
			kept = append(kept, item)
		}
	}
	if len(kept) == 0 {
		remove(mapping, key)
	} else {
		get(mapping, key).Content = kept
	}
}
