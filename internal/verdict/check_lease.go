package verdict

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "lease", Fields: "name renewed [for=20s]",
		Doc: "The lease `kube-system/NAME` was renewed, or was not, in the last `for` (at least 5s) of the trigger.",
	}, func(a scenario.Args) LeaseCheck {
		return LeaseCheck{
			Name:    a.Required("name").DNSName(),
			Renewed: a.Required("renewed").Boolean(),
			For:     a.Optional("for").DurationAtLeast(20*time.Second, 5*time.Second),
		}
	})
}

type LeaseCheck struct {
	Name    string
	Renewed bool
	For     time.Duration
}

func (c LeaseCheck) String() string {
	return fmt.Sprintf("the lease %s is %s in the last %s", c.Name, scenario.Either(c.Renewed, "renewed", "not renewed"), scenario.Short(c.For))
}

func (want LeaseCheck) judge(s saved, trigger window) Check {
	name := leaseName{controllerLeases, want.Name}
	var advances int
	var known evidence.Lease
	var since time.Time
	check := throughout(s, trigger, want.For, leaseSamples(s, trigger.to), func(e entry) string {
		lease, exists := name.in(e)
		switch {
		case !exists:
			return "there is no lease " + name.String()
		case since.IsZero():
			known, since = lease, e.Time
		case lease.Renewed.After(known.Renewed) && !want.Renewed:
			return fmt.Sprintf("%q renewed it", lease.Holder)
		case lease.Renewed.After(known.Renewed):
			known, since, advances = lease, e.Time, advances+1
		case want.Renewed && e.Time.Sub(since) >= term(lease):
			return fmt.Sprintf("it did not advance within its %s", term(lease))
		}
		return ""
	})
	if check.Status == Matched && want.Renewed && advances == 0 {
		check.Status, check.Detail = Absent, fmt.Sprintf("it did not advance in %s", want.For)
	}
	return check
}
