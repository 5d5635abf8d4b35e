package evidence

import (
	"fmt"
	"slices"
	"strings"
)

// Changes says in words how two looks at a cluster differ in what runs and what answers.
func Changes(before, after State) []string {
	var changes []string
	for i, now := range after.Nodes {
		var then Node
		if i < len(before.Nodes) {
			then = before.Nodes[i]
		}
		if up := now.APIServer.Value != ""; up != (then.APIServer.Value != "") {
			changes = append(changes, fmt.Sprintf("%s: the apiserver is %s", now.Name, map[bool]string{true: "ready", false: "not ready"}[up]))
		}
		if now.Containers.Error != "" || then.Containers.Error != "" {
			continue
		}
		only := func(in, notIn Node, verb string) {
			for _, c := range in.Containers.Value {
				if !slices.ContainsFunc(notIn.Containers.Value, func(other Container) bool { return other.ID == c.ID }) {
					changes = append(changes, fmt.Sprintf("%s: %s %.12s (%s, pod %s) %s", now.Name, c.Name, c.ID, strings.Join(c.Images, ", "), c.PodUID, verb))
				}
			}
		}
		only(then, now, "is gone")
		only(now, then, "is running")
	}
	return changes
}
