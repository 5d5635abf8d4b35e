package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// machineWatch samples the KubeadmControlPlane and its Machines, and reports each change of a condition.
type machineWatch struct {
	cluster clusters.Managed
	sink    func(evidence.Event)
	known   map[conditionOf]evidence.Condition
}

// conditionOf has no node for the KubeadmControlPlane.
type conditionOf struct{ node, kind string }

func (w *machineWatch) sample(ctx context.Context) evidence.Event {
	ctx, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	event := evidence.Event{Source: evidence.FromMachines}
	plane, err := w.cluster.ControlPlane(ctx)
	if err != nil {
		return failed(event, err)
	}
	w.report("", plane.Conditions)
	plane.Conditions = nil
	for i, machine := range plane.Machines {
		w.report(machine.Name, machine.Conditions)
		plane.Machines[i].Conditions = nil
	}
	event.ControlPlane, event.Message = &plane, plane.String()
	return event
}

func (w *machineWatch) report(node string, conditions []evidence.Condition) {
	owner := "the Machine"
	if node == "" {
		owner = "the KubeadmControlPlane"
	}
	for _, c := range conditions {
		key := conditionOf{node, c.Type}
		if then := w.known[key]; then.Status == c.Status && then.Reason == c.Reason && then.Message == c.Message {
			continue
		}
		w.known[key] = c
		message := strings.TrimSpace(fmt.Sprintf("%s has %s=%s %s", owner, c.Type, c.Status, c.Reason))
		w.sink(evidence.Event{Time: time.Now().UTC(), Source: evidence.FromConditions, Node: node, Message: message, Condition: &c})
	}
}

func checkMachines(ctx context.Context, cluster clusters.Managed, c scenario.MachinesCondition) (string, error) {
	plane, err := cluster.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	seen := "the Machines are " + plane.String()
	if c.Count != 0 && c.Count != len(plane.Machines) || c.Deleting != "" && !slices.Contains(plane.Deleting(), c.Deleting) {
		return "", errors.New(seen)
	}
	return seen, nil
}

// Pick returns the node that has a role now.
func Pick(ctx context.Context, cluster *access.Cluster, role string) (string, error) {
	if role == scenario.EtcdLeader {
		leader, _, err := cluster.Leader(ctx)
		if err != nil {
			return "", err
		}
		return leader.Name(), nil
	}
	plane, err := cluster.Managed.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	if name := plane.With(role); cluster.Node(name) != nil {
		return name, nil
	}
	return "", fmt.Errorf("there is no %s among %s", role, plane)
}
