package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
)

func etcdHealthy(s saved) (string, error) {
	nodes := s.after.ControlPlanes()
	for _, node := range nodes {
		etcd := node.Etcd.Value
		learner := slices.IndexFunc(etcd.Members, func(m evidence.Member) bool { return m.Learner })
		switch {
		case node.Etcd.Error != "":
			return "", fmt.Errorf("etcd on %s does not answer: %s", node.Name, node.Etcd.Error)
		case etcd.Leader == "" || etcd.Leader != nodes[0].Etcd.Value.Leader:
			return "", fmt.Errorf("etcd on %s has no leader that all members agree on", node.Name)
		case len(etcd.Errors) > 0:
			return "", fmt.Errorf("etcd on %s reports %s", node.Name, strings.Join(etcd.Errors, "; "))
		case etcd.Learner:
			return "", fmt.Errorf("etcd on %s is still a learner", node.Name)
		case learner >= 0:
			return "", fmt.Errorf("etcd on %s lists %s as a learner", node.Name, etcd.Members[learner].Name)
		}
	}
	return "one leader, no alarm, no learner", nil
}

func etcdMembership(s saved) (string, error) {
	var want []string
	for _, node := range s.after.ControlPlanes() {
		want = append(want, node.Name)
	}
	slices.Sort(want)
	compare := func(what string, got []string) error {
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("%s %v, while the control planes are %v", what, got, want)
		}
		return nil
	}
	var findings []error
	for _, node := range s.after.ControlPlanes() {
		var members []string
		for _, member := range node.Etcd.Value.Members {
			members = append(members, member.Name)
		}
		if len(members) == 0 {
			findings = append(findings, fmt.Errorf("%w: etcd on %s did not list its members", ErrUnseen, node.Name))
		} else {
			findings = append(findings, compare("etcd on "+node.Name+" has the members", members))
		}
	}
	if problem := s.after.API.Error; problem != "" {
		findings = append(findings, fmt.Errorf("%w: %s", ErrUnseen, problem))
	} else {
		findings = append(findings, compare("the API has the control-plane Nodes", labelled(*s.after)))
	}
	if s.plan.Cluster.Managed() {
		plane, err := controlPlane(s)
		if err == nil {
			err = compare("KCP has the Machines", machineNames(plane))
		}
		return "the members, the control-plane Nodes and the Machines are " + strings.Join(want, ", "), gravest(append(findings, err)...)
	}
	return "the members and the control-plane Nodes are " + strings.Join(want, ", "), gravest(findings...)
}

// labelled names the API's control-plane Nodes. One that is no node of the state goes by its hostname.
func labelled(state evidence.State) []string {
	var names []string
	for name, kubelet := range state.API.Value.Kubelets {
		if i := slices.IndexFunc(state.Nodes, func(n evidence.Node) bool { return n.Hostname == name }); i >= 0 {
			name = state.Nodes[i].Name
		}
		if kubelet.ControlPlane {
			names = append(names, name)
		}
	}
	return names
}

func etcdConsistent(s saved) (string, error) {
	var findings []error
	var hashed []evidence.Node
	for _, node := range s.after.ControlPlanes() {
		switch hash := node.Etcd.Value.Hash; {
		case hash == nil:
			findings = append(findings, fmt.Errorf("%w: etcd on %s gave no hash", ErrUnseen, node.Name))
		case hash.Error != "":
			findings = append(findings, fmt.Errorf("%w: etcd on %s gave no hash: %s", ErrUnseen, node.Name, hash.Error))
		default:
			for _, other := range hashed {
				findings = append(findings, sameHash(other, node))
			}
			hashed = append(hashed, node)
		}
	}
	if err := gravest(findings...); err != nil {
		return "", err
	}
	hash := hashed[0].Etcd.Value.Hash.Value
	return fmt.Sprintf("every member has the hash %08x at revision %d", hash.Sum, hash.Revision), nil
}

func sameHash(one, other evidence.Node) error {
	switch a, b := one.Etcd.Value.Hash.Value, other.Etcd.Value.Hash.Value; {
	case a.Revision != b.Revision || a.CompactRevision != b.CompactRevision:
		return fmt.Errorf("%w: %s hashed the revisions %d to %d, and %s %d to %d",
			ErrUnseen, one.Name, a.CompactRevision, a.Revision, other.Name, b.CompactRevision, b.Revision)
	case a.Sum != b.Sum:
		return fmt.Errorf("at revision %d, %s has the hash %08x and %s has %08x", a.Revision, one.Name, a.Sum, other.Name, b.Sum)
	}
	return nil
}
