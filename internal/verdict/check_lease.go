package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "lease", Fields: "[name] [manager] renewed [for=20s]",
		Doc: "The lease `kube-system/NAME`, or that of a `manager` of a `selfHosted` cluster, was renewed, or was not, in the last `for` (at least 5s) of the trigger. `manager: any` asks that of at least one of them.",
	}, func(a scenario.Args) LeaseCheck {
		a.ExactlyOne([]string{"name", "manager"}, "give only one")
		a.Demand(a.Optional("manager"), func(s scenario.Scope) error {
			if !s.Cluster.SelfHosted {
				return errors.New("the managers have leases only with provider capd and selfHosted: true")
			}
			return nil
		})
		return LeaseCheck{
			Name: a.Optional("name").DNSName(), Manager: a.Optional("manager").OneOf(append(release.Managers(), anyManager)...),
			Renewed: a.Required("renewed").Boolean(),
			For:     a.Optional("for").DurationAtLeast(20*time.Second, 5*time.Second),
		}
	})
}

const anyManager = "any"

type LeaseCheck struct {
	Name, Manager string
	Renewed       bool
	For           time.Duration
}

func (c LeaseCheck) String() string {
	return fmt.Sprintf("the lease %s is %s in the last %s", cmp.Or(c.Name, scenario.Either(c.Manager == anyManager, "of some manager", "of the manager "+c.Manager)), scenario.Either(c.Renewed, "renewed", "not renewed"), scenario.Short(c.For))
}

func (want LeaseCheck) judgeAny(s saved, trigger window) (check Check) {
	for _, want.Manager = range release.Managers() {
		one := want.judge(s, trigger)
		if one.Detail = "the manager " + want.Manager + ": " + one.Detail; one.Status == Matched {
			return one
		} else if check.Status != NotChecked {
			check = one
		}
	}
	return check
}

func (want LeaseCheck) judge(s saved, trigger window) Check {
	if want.Manager == anyManager {
		return want.judgeAny(s, trigger)
	}
	name := leaseName{controllerLeases, want.Name}
	if want.Manager != "" {
		name = managerLease(want.Manager)
	}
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
