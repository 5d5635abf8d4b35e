package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/scenario"
)

func machineSamples(s saved) []entry {
	return s.timeline.where(evidence.FromMachines, func(e entry) bool { return e.ControlPlane != nil })
}

func controlPlane(s saved) (evidence.ControlPlane, error) {
	switch plane := s.after.ControlPlane; {
	case plane == nil:
		return evidence.ControlPlane{}, fmt.Errorf("%w: the Machines were not saved", ErrUnseen)
	case plane.Error != "":
		return evidence.ControlPlane{}, fmt.Errorf("%w: %s", ErrUnseen, plane.Error)
	default:
		return plane.Value, nil
	}
}

func machinesCurrent(s saved) (string, error) {
	plane, err := controlPlane(s)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("KCP has %s", plane), plane.Converged()
}

func machinesConverged(s saved) (string, error) {
	samples := machineSamples(s)
	for _, e := range samples {
		if deleting := e.ControlPlane.Deleting(); len(deleting) > 1 {
			return "", errorAt(e, "%s were being deleted at once", strings.Join(deleting, " and "))
		}
	}
	detail, err := machinesCurrent(s)
	if err == nil && len(samples) == 0 {
		err = fmt.Errorf("%w: the Machines were never sampled", ErrUnseen)
	}
	return fmt.Sprintf("%s, and none of %d samples has two being deleted", detail, len(samples)), err
}

// surplusCheck is nil unless Cluster API has made more Machines than the steps ask for.
func surplusCheck(s saved) *Check {
	if _, waived := s.plan.Waived[scenario.MachinesConverged]; waived || len(s.record.Surplus) == 0 {
		return nil
	}
	return &Check{
		Kind: invariantKind, Name: scenario.MachinesConverged, Status: Failed, Evidence: s.pointInto(evidence.RecordFile, `"surplus"`),
		Detail: fmt.Sprintf("KCP made %s, beyond the %d Machines that the steps ask for",
			strings.Join(s.record.Surplus, ", "), s.plan.Cluster.ControlPlanes+s.plan.Cluster.Later),
	}
}

func machinesSignature(want scenario.MachinesCheck, trigger window, s saved) Check {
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

func machineNames(plane evidence.ControlPlane) (names []string) {
	for _, machine := range plane.Machines {
		names = append(names, machine.Name)
	}
	return names
}

// deletingSignature needs no unbroken samples, since a deletion cannot be taken back.
func deletingSignature(want scenario.DeletingCheck, trigger window, s saved) Check {
	samples := trigger.of(machineSamples(s))
	check := Check{Status: Absent, Detail: "it was not being deleted while the trigger ran", Evidence: s.pointer(evidence.TimelineFile)}
	if len(samples) == 0 {
		check.Status, check.Detail = NotChecked, "the Machines were not sampled while the trigger ran"
	}
	var since time.Time
	for _, e := range samples {
		if !slices.Contains(e.ControlPlane.Deleting(), want.Node) {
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

func goroutineSignature(want scenario.GoroutineCheck, s saved) Check {
	file := evidence.GoroutinesFile(want.Manager)
	check := Check{Status: NotChecked, Evidence: s.pointer(file)}
	near, count, header := nearTo(want.Matches), 0, ""
	err := logs.EachLine(s.files, check.Evidence, func(number int, data []byte, _ bool) error {
		switch line := string(data); {
		case strings.HasPrefix(line, "goroutine "):
			count, header = count+1, line
		case strings.HasPrefix(line, "created by "):
			// Its parent may have left that function long ago.
			header = ""
		case header != "" && s.matches(want.Matches, check.Evidence, number, line):
			check = Check{Status: Matched, Detail: header + " " + strings.TrimSpace(line), Evidence: fmt.Sprintf("%s:%d", check.Evidence, number)}
			return errMatched
		default:
			near.offer(strconv.Itoa(number), line)
		}
		return nil
	})
	switch err = cmp.Or(err, s.uncollected(file)); {
	case errors.Is(err, errMatched):
	case err != nil:
		check.Detail = err.Error()
	case count == 0:
		check.Detail = "the dump has no goroutine"
	default:
		check.Status, check.Detail, check.Nearest = Absent, fmt.Sprintf("none of %d goroutines is there", count), near.lines()
	}
	return check
}

// lastWith returns the node that was the last to have a role while the trigger ran.
func lastWith(role string, trigger window, s saved) (string, error) {
	samples := machineSamples(s)
	if role == scenario.EtcdLeader {
		samples = s.timeline.where(evidence.FromEtcd, func(e entry) bool { return e.Etcd != nil })
	}
	samples = trigger.of(samples)
	for _, e := range slices.Backward(samples) {
		if e.Etcd != nil && e.Etcd.Leader == e.Node {
			return e.Node, nil
		}
		if e.ControlPlane != nil && e.ControlPlane.With(role) != "" {
			return e.ControlPlane.With(role), nil
		}
	}
	if len(samples) == 0 {
		return "", fmt.Errorf("%w: no sample from the trigger tells the %s", ErrUnseen, role)
	}
	return "", fmt.Errorf("no node was the %s while the trigger ran", role)
}
