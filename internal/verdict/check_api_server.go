package verdict

import (
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "apiServer", Fields: "node ready [for=10s]",
		Doc: "Each answer to `/readyz` in the last `for` (at least 3s) of the trigger was as `ready` says. `node` is a control plane or, if there is one, `balancer`.",
	}, func(a scenario.Args) APIServerCheck {
		node := a.Required("node")
		name := node.Scalar()
		a.Demand(node, func(s scenario.Scope) error {
			switch {
			case scenario.IsRole(name):
			case s.Cluster.CanGrow():
				return scenario.Known("node", name, append(s.Cluster.NodeNames(), scenario.Balancer))
			case name == scenario.Balancer:
				return errors.New("there is a balancer only with cluster.controlPlanes above 1 or cluster.spares above 0")
			}
			return nil
		})
		if name != scenario.Balancer {
			a.ControlPlaneIn(node)
		}
		return APIServerCheck{name, a.Required("ready").Boolean(), a.Optional("for").DurationAtLeast(10*time.Second, 3*time.Second)}
	})
}

type APIServerCheck struct {
	// Node may also be "balancer".
	Node  string
	Ready bool
	For   time.Duration
}

func (c APIServerCheck) String() string {
	where := scenario.Either(c.Node == scenario.Balancer, "behind the balancer", "on "+c.Node)
	return fmt.Sprintf("the apiserver %s is %s throughout the last %s", where, scenario.Either(c.Ready, "ready", "not ready"), scenario.Short(c.For))
}

func (want APIServerCheck) judge(s saved, trigger window) Check {
	samples := s.timeline.where(evidence.FromAPI, func(e entry) bool { return e.Node == want.Node && e.API != nil })
	return throughout(s, trigger, want.For, samples, func(e entry) string {
		switch {
		case want.Ready && e.Error != "":
			return "it was not ready: " + e.Error
		case !want.Ready && e.Error == "":
			return "it was ready"
		}
		return ""
	})
}
