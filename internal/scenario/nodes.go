package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// Balancer is what an APIServerCheck calls the load balancer in front of the apiservers.
const Balancer = "balancer"

// NodeNames returns the control planes, then the workers, then the spares.
func (c Cluster) NodeNames() []string {
	return slices.Concat(numbered("cp", c.ControlPlanes+c.Later), numbered("worker", c.Workers), numbered("spare", c.Spares))
}

func numbered(prefix string, count int) []string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%d", prefix, i))
	}
	return names
}

func IsWorker(node string) bool { return strings.HasPrefix(node, "worker-") }

// CanGrow reports whether there can be a second control plane, and so whether there is a balancer.
func (c Cluster) CanGrow() bool { return c.Managed() || c.ControlPlanes+c.Spares > 1 }

// Size is how many nodes run at most at one time. On CAPD those include the management node and a rollout's extra one.
func (c Cluster) Size() int {
	if c.Managed() {
		return c.ControlPlanes + 1 + min(c.Later, 1)
	}
	return c.ControlPlanes + c.Workers + c.Spares
}
