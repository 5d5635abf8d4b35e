package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "deleting", Fields: "node for",
		Doc: "On `capd`, the node's Machine was in deletion for at least `for` (at least 5s) of the trigger.",
	}, func(a scenario.Args) DeletingCheck {
		a.NeedsMachines()
		return DeletingCheck{a.Node(), a.Required("for").DurationAtLeast(0, 5*time.Second)}
	})
}

type DeletingCheck struct {
	Node string
	For  time.Duration
}

func (c DeletingCheck) String() string {
	return fmt.Sprintf("the Machine of %s stays in deletion for at least %s", c.Node, scenario.Short(c.For))
}

// judge needs no unbroken samples, since a deletion cannot be taken back.
func (want DeletingCheck) judge(s saved, trigger window) Check {
	samples := trigger.of(machineSamples(s))
	check := Check{Status: Absent, Detail: "it was not being deleted while the trigger ran", Evidence: s.pointer(evidence.TimelineFile)}
	if len(samples) == 0 {
		check.Status, check.Detail = NotChecked, "the Machines were not sampled while the trigger ran"
	}
	var since time.Time
	for _, e := range samples {
		if !slices.Contains(e.ControlPlane.All().Deleting(), want.Node) {
			continue
		}
		if since.IsZero() {
			since = e.Time
		}
		check.Detail, check.Evidence = fmt.Sprintf("it was seen in deletion for %s", e.Time.Sub(since).Round(time.Second)), e.pointer()
		if e.Time.Sub(since) >= want.For {
			check.Status = Matched
		}
	}
	return check
}
