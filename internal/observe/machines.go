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

// machineWatch samples the Machines and their owners, and reports each change of a condition.
type machineWatch struct {
	cluster clusters.Managed
	sink    func(evidence.Event)
	known   map[holder][]evidence.Condition
}

// holder has conditions. Only a Machine has a node.
type holder struct{ kind, node string }

const machineDeployment = "MachineDeployment"

func (w *machineWatch) sample(ctx context.Context) evidence.Event {
	ctx, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	event := evidence.Event{Source: evidence.FromMachines}
	plane, err := w.cluster.ControlPlane(ctx)
	if err != nil {
		return failed(event, err)
	}
	if w.takeConditions("KubeadmControlPlane", &plane.Pool); plane.Workers != nil {
		w.takeConditions(machineDeployment, plane.Workers)
	}
	event.ControlPlane, event.Message = &plane, plane.String()
	return event
}

// takeConditions moves them from a sample into events of their own.
func (w *machineWatch) takeConditions(kind string, pool *evidence.Pool) {
	w.report(holder{kind: kind}, pool.Conditions)
	pool.Conditions = nil
	for i, machine := range pool.Machines {
		w.report(holder{"Machine", machine.Name}, machine.Conditions)
		pool.Machines[i].Conditions = nil
	}
}

func (w *machineWatch) report(of holder, conditions []evidence.Condition) {
	tell := func(c evidence.Condition, message string) {
		c.OfWorkers = of.kind == machineDeployment
		w.sink(evidence.Event{Time: time.Now().UTC(), Source: evidence.FromConditions, Node: of.node, Message: "the " + of.kind + " " + message, Condition: &c})
	}
	for _, c := range conditions {
		same := func(then evidence.Condition) bool {
			return then.Type == c.Type && then.Status == c.Status && then.Reason == c.Reason && then.Message == c.Message
		}
		if !slices.ContainsFunc(w.known[of], same) {
			tell(c, strings.TrimSpace(fmt.Sprintf("has %s=%s %s", c.Type, c.Status, c.Reason)))
		}
	}
	for _, then := range w.known[of] {
		if !slices.ContainsFunc(conditions, func(c evidence.Condition) bool { return c.Type == then.Type }) {
			tell(evidence.Condition{Type: then.Type}, "no longer has "+then.Type)
		}
	}
	w.known[of] = conditions
}

func checkMachines(ctx context.Context, cluster *access.Cluster, c scenario.MachinesCondition) (string, error) {
	if c.Gone != "" && cluster.Node(c.Gone).Hostname() == "" {
		return "", fmt.Errorf("%s has had no Machine yet", c.Gone)
	}
	plane, err := cluster.Managed.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	seen := "the Machines are " + plane.String()
	_, remains := plane.Find(c.Gone)
	if c.Count != 0 && c.Count != len(plane.Machines) || c.Deleting != "" && !slices.Contains(plane.All().Deleting(), c.Deleting) || remains {
		return "", errors.New(seen)
	}
	return seen, nil
}

func checkStatus(ctx context.Context, cluster clusters.Managed, c scenario.StatusCondition) (string, error) {
	plane, err := cluster.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	machine, _ := plane.Find(c.Node)
	if !slices.ContainsFunc(scenario.Either(c.Node == "", plane.Conditions, machine.Conditions), c.MetBy) {
		return "", fmt.Errorf("it has not, and the Machines are %s", plane)
	}
	return c.String(), nil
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
