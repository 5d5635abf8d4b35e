package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "machines", Fields: "count [for=1m]",
		Doc: "On `capd`, KCP had the same `count` Machines, and deleted none, throughout the last `for` (at least 5s) of the trigger.",
	}, func(a scenario.Args) MachinesCheck {
		a.NeedsMachines()
		return MachinesCheck{a.Required("count").Integer(0, 1, scenario.MaxControlPlanes+1), a.Optional("for").DurationAtLeast(time.Minute, 5*time.Second)}
	})
}

type MachinesCheck struct {
	Count int
	For   time.Duration
}

func (c MachinesCheck) String() string {
	return fmt.Sprintf("KCP has the same %s, and deletes none, throughout the last %s", scenario.Plural(int64(c.Count), "Machine"), scenario.Short(c.For))
}

func (want MachinesCheck) judge(s saved, trigger window) Check {
	var first []string
	return throughout(s, trigger, want.For, machineSamples(s), func(e entry) string {
		names := machineNames(*e.ControlPlane)
		if first == nil {
			first = names
		}
		if len(names) != want.Count || !slices.Equal(names, first) || len(e.ControlPlane.Deleting()) > 0 {
			return "the Machines were " + e.ControlPlane.String()
		}
		return ""
	})
}
