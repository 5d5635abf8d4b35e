package verdict

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// errUnseen marks an invariant whose evidence is missing. That is neither a pass nor proof of harm.
var errUnseen = errors.New("could not look")

// invariant says what shows that it holds, or returns what shows that it does not.
type invariant func(evidence.Record, evidence.State) (string, error)

var invariants = map[string]invariant{
	scenario.APIReady:          apiReady,
	scenario.EtcdHealthy:       etcdHealthy,
	scenario.NoLostWrites:      noLostWrites,
	scenario.VersionsConverged: versionsConverged,
	scenario.StaticPodsCurrent: staticPodsCurrent,
	scenario.Stable:            stable,
	scenario.Schedulable:       schedulable,
	scenario.DNSResolves:       dnsResolves,
}

// fromRecord is true of the invariants that rest on something the runner did once, so that waiting cannot mend them.
func fromRecord(name string) bool { return name == scenario.Stable || name == scenario.Schedulable }

func invariantChecks(plan scenario.Plan, s saved) []Check {
	var checks []Check
	for _, name := range scenario.Invariants() {
		check := Check{Kind: "invariant", Name: name, Evidence: s.pointer(evidence.AfterFile)}
		if fromRecord(name) {
			check.Evidence = s.pointer(evidence.RecordFile)
		}
		detail, err := "", fmt.Errorf("%w: the cluster's state was not saved", errUnseen)
		if s.after != nil && len(s.after.Nodes) > 0 {
			detail, err = invariants[name](s.record, *s.after)
		}
		switch reason, waived := plan.Waived[name]; {
		case waived:
			check.Status, check.Detail = Waived, reason
		case errors.Is(err, errUnseen):
			check.Status, check.Detail = NotChecked, err.Error()
		case err != nil:
			check.Status, check.Detail = Failed, err.Error()
		default:
			check.Status, check.Detail = Passed, detail
		}
		checks = append(checks, check)
	}
	return checks
}

// Converged returns the first invariant that a state does not yet meet, so that a runner knows when to stop waiting.
func Converged(plan scenario.Plan, record evidence.Record, state evidence.State) error {
	for _, name := range scenario.Invariants() {
		if _, waived := plan.Waived[name]; waived || fromRecord(name) {
			continue
		}
		if _, err := invariants[name](record, state); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func apiReady(_ evidence.Record, state evidence.State) (string, error) {
	for _, node := range state.Nodes {
		if node.APIServer.Error != "" {
			return "", fmt.Errorf("the apiserver on %s is not ready: %s", node.Name, node.APIServer.Error)
		}
	}
	return "every apiserver answers /readyz", nil
}

func etcdHealthy(_ evidence.Record, state evidence.State) (string, error) {
	for _, node := range state.Nodes {
		switch etcd := node.Etcd.Value; {
		case node.Etcd.Error != "":
			return "", fmt.Errorf("etcd on %s does not answer: %s", node.Name, node.Etcd.Error)
		case etcd.Leader == "" || etcd.Leader != state.Nodes[0].Etcd.Value.Leader:
			return "", fmt.Errorf("etcd on %s has no leader that all members agree on", node.Name)
		case len(etcd.Errors) > 0:
			return "", fmt.Errorf("etcd on %s reports %s", node.Name, strings.Join(etcd.Errors, "; "))
		case etcd.Learner:
			return "", fmt.Errorf("etcd on %s is still a learner", node.Name)
		}
	}
	return "one leader, no alarm, no learner", nil
}

func noLostWrites(record evidence.Record, state evidence.State) (string, error) {
	if state.API.Error != "" {
		return "", fmt.Errorf("%w: %s", errUnseen, state.API.Error)
	}
	if len(record.Writes) == 0 {
		return "", fmt.Errorf("%w: no write was acknowledged", errUnseen)
	}
	for _, key := range slices.Sorted(maps.Keys(record.Writes)) {
		if got := state.API.Value.Writes[key]; got != record.Writes[key] {
			return "", fmt.Errorf("%s was acknowledged as %q and reads %q", key, record.Writes[key], got)
		}
	}
	return fmt.Sprintf("all %d acknowledged writes read back", len(record.Writes)), nil
}

func versionsConverged(record evidence.Record, state evidence.State) (string, error) {
	want := record.Target
	for _, node := range state.Nodes {
		if problem := node.Containers.Error + node.APIServer.Error + node.Etcd.Error + state.API.Error; problem != "" {
			return "", fmt.Errorf("%w: %s", errUnseen, problem)
		}
		if got := node.APIServer.Value; !sameRelease(got, want.Kubernetes) {
			return "", fmt.Errorf("the apiserver on %s is %s, want %s", node.Name, got, want.Kubernetes)
		}
		if got := state.API.Value.Kubelets[node.Hostname].Version; !sameRelease(got, want.Kubernetes) {
			return "", fmt.Errorf("the kubelet on %s is %q, want %s", node.Name, got, want.Kubernetes)
		}
		for _, name := range slices.Sorted(maps.Keys(want.Images)) {
			running := node.Running(name)
			other := func(c evidence.Container) bool { return !slices.Contains(c.Images, want.Images[name]) }
			if len(running) == 0 || slices.ContainsFunc(running, other) {
				return "", fmt.Errorf("%s on %s: %s, want %s", name, node.Name, describe(running), want.Images[name])
			}
		}
		if _, tag, ok := strings.Cut(path.Base(want.Images["etcd"]), ":"); ok && !sameRelease(tag, node.Etcd.Value.Version) {
			return "", fmt.Errorf("etcd on %s calls itself %s, though its image is %s", node.Name, node.Etcd.Value.Version, tag)
		}
	}
	return fmt.Sprintf("apiserver and kubelet are %s, etcd is %s, and %d components run the target's images",
		want.Kubernetes, state.Nodes[0].Etcd.Value.Version, len(want.Images)), nil
}

// sameRelease allows a packager's suffix, as in 3.6.5-0.
func sameRelease(got, want string) bool {
	return got == want || strings.HasPrefix(got, want+"-") || strings.HasPrefix(got, want+"+")
}

func staticPodsCurrent(_ evidence.Record, state evidence.State) (string, error) {
	for _, node := range state.Nodes {
		if conflicts := node.Manifests.Value.Conflicts(); len(conflicts) > 0 {
			pod := conflicts[0]
			return "", fmt.Errorf("on %s, %s shadows %s as the manifest of %s", node.Name, pod.Winner.File, pod.Shadowed[0].File, pod.Name)
		}
		if _, err := staticContainers(node); err != nil {
			return "", err
		}
	}
	return "each static pod has one manifest and runs its images", nil
}

func stable(record evidence.Record, state evidence.State) (string, error) {
	if record.Rest == nil {
		return "", fmt.Errorf("%w: there was no quiet window", errUnseen)
	}
	if record.Rest.Error != "" {
		return "", errors.New(record.Rest.Error)
	}
	fingerprint, err := Settled(state)
	if err != nil {
		return "", err
	}
	if fingerprint != record.Rest.Value {
		return "", errors.New("a control-plane container was replaced after the quiet window")
	}
	return fmt.Sprintf("the control plane stayed ready and unchanged for %s, and since", evidence.Quiet), nil
}

func schedulable(record evidence.Record, _ evidence.State) (string, error) {
	switch {
	case record.Deployment == nil:
		return "", fmt.Errorf("%w: no Deployment was tried", errUnseen)
	case record.Deployment.Error != "":
		return "", errors.New(record.Deployment.Error)
	}
	return record.Deployment.Value, nil
}

func dnsResolves(_ evidence.Record, state evidence.State) (string, error) {
	for _, node := range state.Nodes {
		if node.DNS.Error != "" {
			return "", fmt.Errorf("on %s, %s", node.Name, node.DNS.Error)
		}
	}
	return "the DNS Service resolves the API's name to " + state.Nodes[0].DNS.Value, nil
}
