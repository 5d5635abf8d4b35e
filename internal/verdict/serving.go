package verdict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func apiReady(s saved) (string, error) {
	if s.after.Balancer != nil {
		return "every apiserver and the balancer answer /readyz", answering(*s.after)
	}
	return "every apiserver answers /readyz", answering(*s.after)
}

func answering(state evidence.State) error {
	for _, node := range state.ControlPlanes() {
		if node.APIServer.Error != "" {
			return fmt.Errorf("the apiserver on %s is not ready: %s", node.Name, node.APIServer.Error)
		}
	}
	if state.Balancer != nil && state.Balancer.Error != "" {
		return fmt.Errorf("the balancer is not ready: %s", state.Balancer.Error)
	}
	return nil
}

func schedulable(s saved) (string, error) {
	switch deployment := s.record.Deployment; {
	case deployment == nil:
		return "", fmt.Errorf("%w: no Deployment was tried", ErrUnseen)
	case deployment.Error != "" && s.record.DeploymentBefore != nil && s.record.DeploymentBefore.Error != "":
		return "", fmt.Errorf("%w: as the scenario has set the cluster up, relapse's Deployment could not run before the trigger either, so mend that or waive this: %s",
			ErrUnseen, s.record.DeploymentBefore.Error)
	case deployment.Error != "":
		return "", errors.New(deployment.Error)
	default:
		return deployment.Value, nil
	}
}

func dnsResolves(s saved) (string, error) {
	nodes := s.after.Nodes
	for _, node := range nodes {
		if node.DNS.Error != "" {
			return "", fmt.Errorf("on %s, %s", node.Name, node.DNS.Error)
		}
	}
	i := slices.IndexFunc(nodes, func(node evidence.Node) bool { return node.DNS.Value != "" })
	if i < 0 {
		return "", fmt.Errorf("%w: no node asked the DNS Service", ErrUnseen)
	}
	return "the DNS Service resolves the API's name to " + nodes[i].DNS.Value, nil
}

func workloadsReady(s saved) (string, error) {
	var names []string
	for _, workload := range s.after.Workloads {
		names = append(names, workload.Name)
	}
	return "ready: " + strings.Join(names, ", "), Ready(s.after.Workloads)
}

// Ready names the workloads that are not, or else one that could not be seen.
func Ready(workloads []evidence.Workload) (unseen error) {
	var unready []string
	for _, workload := range workloads {
		if workload.Unready != "" {
			unready = append(unready, workload.Name+" is not ready: "+workload.Unready)
		} else if workload.Error != "" {
			unseen = fmt.Errorf("%w: %s: %s", ErrUnseen, workload.Name, workload.Error)
		}
	}
	if len(unready) > 0 {
		return errors.New(strings.Join(unready, "; "))
	}
	return unseen
}

// unready is the finding of an arm that ended because what it had arranged did not become ready.
func unready(s saved) Check {
	return Check{
		Kind: InvariantKind, Name: scenario.WorkloadsReady, Status: Failed, Detail: s.record.Unready,
		Evidence: s.pointInto(evidence.RecordFile, `"unready"`),
	}
}
