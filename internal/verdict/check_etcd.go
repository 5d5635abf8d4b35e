package verdict

import (
	"fmt"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "etcd", Fields: "node [for=10s] [leads] [syncBelow]",
		Doc: "The control plane's member answered and knew a leader throughout the last `for` (at least 5s) of the trigger. `leads` says whether it was the leader, and `syncBelow` bounds the mean of its WAL syncs.",
	}, func(a scenario.Args) EtcdCheck {
		return EtcdCheck{
			Node:      a.ControlPlane(),
			For:       a.Optional("for").DurationAtLeast(10*time.Second, 5*time.Second),
			Leads:     a.Optional("leads").OptionalBoolean(),
			SyncBelow: a.Optional("syncBelow").Duration(0),
		}
	})
}

type EtcdCheck struct {
	Node string
	For  time.Duration
	// Leads is nil when it does not matter.
	Leads *bool
	// SyncBelow bounds the mean of its WAL syncs, unless it is zero.
	SyncBelow time.Duration
}

func (c EtcdCheck) String() string {
	claims := []string{"answers", "knows a leader"}
	if c.Leads != nil {
		claims[1] = scenario.Either(*c.Leads, "leads", "follows a leader")
	}
	if c.SyncBelow != 0 {
		claims = append(claims, "syncs its WAL in a mean below "+scenario.Short(c.SyncBelow))
	}
	return fmt.Sprintf("etcd on %s %s throughout the last %s", c.Node, strings.Join(claims, " and "), scenario.Short(c.For))
}

func (want EtcdCheck) judge(s saved, trigger window) Check {
	samples := s.timeline.where(evidence.FromEtcd, func(e entry) bool { return e.Node == want.Node })
	check := throughout(s, trigger, want.For, samples, func(e entry) string {
		switch {
		case e.Etcd == nil:
			return "it did not answer: " + e.Error
		case e.Etcd.Leader == "":
			return "it knew no leader"
		case want.Leads != nil && *want.Leads != (e.Etcd.Leader == want.Node):
			return "the leader was " + e.Etcd.Leader
		}
		return ""
	})
	if check.Status != Matched || want.SyncBelow == 0 {
		return check
	}
	count, seconds := syncs(lastOf(want.For, trigger.to).of(samples))
	if count == 0 {
		check.Status, check.Detail = NotChecked, fmt.Sprintf("it finished no WAL sync in the last %s of the trigger", want.For)
		return check
	}
	mean := duration(seconds / float64(count))
	took := fmt.Sprintf("its %d WAL syncs took %s on average", count, mean.Round(time.Microsecond))
	if mean >= want.SyncBelow {
		check.Status, check.Detail = Absent, took
	} else {
		check.Detail += ", and " + took
	}
	return check
}

// syncs is what a member's histogram gained over its samples. A restart sets it back to zero.
func syncs(samples []entry) (count uint64, seconds float64) {
	for i, e := range samples[1:] {
		before := *samples[i].Etcd
		if e.Etcd.Syncs < before.Syncs {
			before = evidence.EtcdSample{}
		}
		count, seconds = count+e.Etcd.Syncs-before.Syncs, seconds+e.Etcd.SyncSeconds-before.SyncSeconds
	}
	return count, seconds
}
