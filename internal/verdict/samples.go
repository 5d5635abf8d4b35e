package verdict

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// Samples vouch for a span of time only if there are this many, and no longer gap.
const (
	minSamples = 2
	maxGap     = 8 * time.Second
)

// throughout matches if no sample from the end of the trigger meets an objection, and the samples cover that time.
func throughout(s saved, trigger window, length time.Duration, samples []entry, objection func(entry) string) Check {
	// What has been true for all that time, up to the last look, has outlasted the remedy.
	if remedy, _ := triggerWindow(s.record); s.arm == evidence.Recovery {
		trigger.from = remedy.from
	}
	if trigger.length() < length {
		return Check{
			Status: Absent, Evidence: s.pointer(evidence.RecordFile),
			Detail: fmt.Sprintf("the trigger ended after %s, too soon for this to be true for %s", trigger.length(), length),
		}
	}
	w := lastOf(length, trigger.to)
	samples = w.of(samples)
	gap, previous := time.Duration(0), w.from
	for _, e := range samples {
		if objection := objection(e); objection != "" {
			detail := fmt.Sprintf("%s before the trigger ended, %s", brief(w.to.Sub(e.Time)), objection)
			return Check{Status: Absent, Detail: detail, Evidence: e.pointer()}
		}
		gap, previous = max(gap, e.Time.Sub(previous)), e.Time
	}
	check := Check{Status: NotChecked, Evidence: s.pointer(evidence.TimelineFile)}
	switch gap = max(gap, w.to.Sub(previous)); {
	case len(samples) < minSamples:
		check.Detail = fmt.Sprintf("the last %s of the trigger have too few samples: %d", length, len(samples))
	case gap > maxGap:
		check.Detail = fmt.Sprintf("the samples in the last %s of the trigger leave a gap of %s", length, brief(gap))
	default:
		check.Status, check.Evidence = Matched, samples[len(samples)-1].pointer()
		check.Detail = fmt.Sprintf("all %d samples in the last %s of the trigger agree", len(samples), length)
	}
	return check
}

func apiServerSignature(want scenario.APIServerCheck, trigger window, s saved) Check {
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

func etcdSignature(want scenario.EtcdCheck, trigger window, s saved) Check {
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
