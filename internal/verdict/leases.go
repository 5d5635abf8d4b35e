package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

const (
	controllerLeases = "kube-system"
	kubeletLeases    = "kube-node-lease"
)

type leaseName struct{ namespace, name string }

func managerLease(manager string) (n leaseName) {
	n.namespace, n.name = release.ManagerLease(manager)
	return n
}

func (n leaseName) String() string { return n.namespace + "/" + n.name }

func (n leaseName) in(sample entry) (evidence.Lease, bool) {
	i := slices.IndexFunc(sample.Leases, func(l evidence.Lease) bool { return l.Namespace == n.namespace && l.Name == n.name })
	if i < 0 {
		return evidence.Lease{}, false
	}
	return sample.Leases[i], true
}

func term(lease evidence.Lease) time.Duration {
	return time.Duration(lease.DurationSeconds) * time.Second
}

func leaseSamples(s saved, until time.Time) []entry {
	return s.timeline.where(evidence.FromLeases, func(e entry) bool { return e.Error == "" && !e.Time.After(until) })
}

func leadersRenewing(s saved) (string, error) {
	samples := leaseSamples(s, s.after.Time)
	if len(lastOf(maxGap, s.after.Time).of(samples)) == 0 {
		return "", fmt.Errorf("%w: the leases were not read in the last %s", ErrUnseen, maxGap)
	}
	var names []leaseName
	if !s.plan.Cluster.NoLeaderElection {
		names = []leaseName{{controllerLeases, "kube-controller-manager"}, {controllerLeases, "kube-scheduler"}}
	}
	for _, lease := range samples[len(samples)-1].Leases {
		if name := (leaseName{lease.Namespace, lease.Name}); lease.Namespace == controllerLeases && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if s.plan.Cluster.SelfHosted {
		names = append(names, scenario.Each(release.Managers(), managerLease)...)
	}
	for _, node := range s.after.Nodes {
		names = append(names, leaseName{kubeletLeases, node.Hostname})
	}
	var findings []error
	for _, name := range names {
		findings = append(findings, renewing(name, samples, s.after.Time))
	}
	return fmt.Sprintf("every lease advanced within its duration, %d in all", len(names)), gravest(findings...)
}

func renewing(name leaseName, samples []entry, now time.Time) error {
	last := samples[len(samples)-1]
	lease, exists := name.in(last)
	if !exists {
		return errorAt(last, "there is no lease %s", name)
	}
	recent := lastOf(term(lease), now)
	for _, sample := range slices.Backward(samples) {
		earlier, existed := name.in(sample)
		if !existed {
			break
		}
		// Across a gap in the samples, only the lease's own stamp tells when it advanced.
		if lease.Renewed.After(earlier.Renewed) && (recent.has(sample.Time) || !lease.Renewed.Before(recent.from)) {
			return nil
		}
		if !sample.Time.After(recent.from) {
			return errorAt(last, "the lease %s, held by %q, has not advanced within its %s", name, lease.Holder, term(lease))
		}
	}
	return errorAt(last, "%w: the lease %s has not advanced yet, and was watched for less than its %s", ErrUnseen, name, term(lease))
}
