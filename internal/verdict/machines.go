package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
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
	return fmt.Sprintf("Cluster API has %s", plane), plane.Converged()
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
		Kind: InvariantKind, Name: scenario.MachinesConverged, Status: Failed, Evidence: s.pointInto(evidence.RecordFile, `"surplus"`),
		Detail: fmt.Sprintf("Cluster API made %s, beyond the %d Machines that the steps ask for",
			strings.Join(s.record.Surplus, ", "), len(s.plan.Cluster.NodeNames())),
	}
}

func machineNames(plane evidence.ControlPlane) (names []string) {
	for _, machine := range plane.Machines {
		names = append(names, machine.Name)
	}
	return names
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
