package scenario

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestMachinesGetTheirNamesInAdvance(t *testing.T) {
	for remedy, last := range map[string]string{
		"uncordon: {node: cp-0}":                                  "cp-5",
		"rollout: {}":                                             "cp-5",
		"rollout: {to: v1.35.0}":                                  "cp-8",
		"deleteMachine: {node: oldest-machine}":                   "cp-6",
		"healthCheck: {of: control-plane, replaces: 2}":           "cp-7",
		"scaleWorkers: {replicas: 2}\n  - rollout: {to: v1.35.0}": "worker-3",
		"scaleWorkers: {replicas: 2}\n  - rollout: {to: v1.35.0, skipWorkers: true}\n  - deleteMachine: {node: worker-0}": "worker-2",
		"scale: {replicas: 5}":                                       "cp-7",
		"scale: {replicas: 1}\n  - rollout: {to: v1.35.0}":           "cp-6",
		"scale: {replicas: 1}\n  - scale: {replicas: 3}\n  - pause:": "cp-7",
	} {
		names := mustParse(t, sample(t, "capd", "uncordon: {node: cp-0}", remedy)).Plans[0].Cluster.NodeNames()
		equal(t, remedy+": "+names[len(names)-1], remedy+": "+last)
	}
}

func TestEachArmHasRoomForItsWorkers(t *testing.T) {
	for steps, last := range map[string]string{
		"fault: [{scaleWorkers: {replicas: 1}}]\ntrigger: [{id: a, rollout: {}}]":                                          "worker-3",
		"fault: [{scaleWorkers: {replicas: 3}}]\ntrigger: [{id: a, rollout: {}}]":                                          "worker-5",
		"fault: [{id: b, scaleWorkers: {replicas: 0}}]\ntrigger: [{id: a, waitMachines: {}}]\nremedy: [{heal: {step: b}}]": "worker-3",
	} {
		names := mustParse(t, managedHead+steps).Plans[0].Cluster.NodeNames()
		equal(t, steps+names[len(names)-1], steps+last)
	}
}

const managedHead = `apiVersion: relapse/v1
kind: Scenario
name: a
summary: a
fidelity: stand-in
cluster: {provider: capd, clusterAPI: v1.13.3, kubernetes: v1.33.4, upgradeTo: v1.34.3, workers: 2, versions: {kcp: v1.13.1}}
signature: [{step: {id: a, fails: true}}]
`

func TestAnotherClusterAPIReplacesEachManager(t *testing.T) {
	plan := mustParse(t, managedHead+"fault: [{killManager: {manager: kcp}}]\ntrigger: [{id: a, rollout: {}}]").Plans[0]
	for want, settings := range map[string][]string{"": {"clusterAPI=v1.14.2"}, "v1.13.2": {"clusterAPI=v1.14.2", "kcp=v1.13.2"}, "v1.13.1": {"core=v1.13.2"}} {
		changed, err := plan.With(settings...)
		if got := changed.Cluster.Versions["kcp"]; err != nil || got != want {
			t.Errorf("%q: got %q, %v", settings, got, err)
		}
	}
}

func TestRefusesAMomentThatARolloutCannotComeTo(t *testing.T) {
	const fault = "fault: [{when: {moment: {step: a, node: management, name: %s}}, failRequest: {}}]\ntrigger: [{id: a, rollout: {%s}}]"
	for want, steps := range map[string]string{
		"a rollout that waits": fmt.Sprintf(fault, "create machines", "wait: false"), "KCP has no moment": fmt.Sprintf(fault, "patch nodes/a", ""),
	} {
		if _, err := Parse("s.yaml", []byte(managedHead+steps)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRefusesWhatTheProviderCannotDo(t *testing.T) {
	const last = "uncordon: {node: cp-0}"
	refuseEach(t, "capd", []edit{
		{"clusterAPI: v1.14.2", "", "6: provider capd needs cluster.clusterAPI, the release of the managers, such as v1.14.2"},
		{"v1.14.2", "v1.2.9", "8: the release v1.2.9 of Cluster API is not supported; v1.3.0 or a later v1 is needed"},
		{"v1.14.2", "1.14", `8: clusterAPI: "1.14" is not a full release such as v1.33.4`},
		{"provider: capd", "provider: kind", "8: clusterAPI needs provider: capd"},
		{"v1.34.3", "v1.35.0", "10: the upgrade from v1.33.4 to v1.35.0 skips a minor release; go through 1.34 first"},
		{"controlPlanes: 3", "controlPlanes: 3\n  spares: 1", "12: provider capd cannot have spares, since a node comes with its Machine"},
		{"controlPlanes: 3", "controlPlanes: 3\n  versions: {kube-proxy: v1.33.0}", "12: provider capd cannot have versions: kube-proxy, since KCP sets that to its own version"},
		{"controlPlanes: 3", "controlPlanes: 3\n  keys: ed25519", `12: unknown keys "ed25519" (valid: rsa, ecdsa)`},
		{"cluster:", "timeouts: {podsReady: 2m}\ncluster:", "6: podsReady must be whole seconds, up to 1m"},
		{last, "drain: {node: management}", "32: drain needs a node of the cluster, and not its management node"},
		{last, "scaleWorkers: {replicas: 0}", "32: the cluster never has a worker"},
		{last, "healthCheck: {of: control-plane}\n  - healthCheck: {of: control-plane}", "33: step 6 has added a healthCheck of each control-plane already"},
		{last, "healthCheck: {of: worker}", "32: the cluster never has a worker"},
		{"controlPlanes: 3", "controlPlanes: 3\n  versions: {kcp: v0.1.0}", "12: kcp: the release v0.1.0 of Cluster API is not supported; v1.3.0 or a later v1 is needed"},
		{last, "waitFor: {condition: {type: Ready, status: maybe}}", `32: status must be True, False or Unknown, not "maybe"`},
		{"node: cp-3", "node: cp-6", `17: unknown node "cp-6"; did you mean "cp-0"? (valid: cp-0, cp-1, cp-2, cp-3, cp-4, cp-5)`},
		{"node: cp-3", "node: etcd-leader", "17: a disk is mounted as its node boots, so it needs a name and not the role etcd-leader"},
		{last, "kubeadmUpgrade: {}", "32: kubeadmUpgrade would go behind Cluster API's back; with provider capd, use rollout"},
		{last, "reset: {node: cp-0}", "32: reset would go behind Cluster API's back; with provider capd, use scale"},
		{last, "scale: {replicas: 2}", "32: replicas must be 1, 3 or 5, not 2"},
		{last, "rollout: {wait: false, patience: 1m}", "32: patience has no meaning with wait: false; give it to a later waitMachines"},
		{last, "protectPod: {name: idler}", `32: unknown name of an earlier startPod "idler"; did you mean "idle"? (valid: idle)`},
		{last, "waitFor: {machines: {}}", "32: machines needs count, deleting or gone"},
		{last, "waitFor: {log: {manager: kcp, node: cp-0, matches: a}}", "32: log has both manager and node; give only one"},
		{last, "scale: {replicas: 5}\n  - rollout: {to: v1.35.0}\n  - rollout: {to: v1.36.0}", "6: the steps come to 18 Machines in all, over the limit of 14"},
	})
	refuseEach(t, "full", []edit{
		{last, "stopNode: {node: management}", "32: only a cluster on capd that is not selfHosted has the node management"},
		{"cluster:", "cluster:\n  selfHosted: true", "7: selfHosted needs provider: capd"},
		{"cluster:", "cluster:\n  keys: ecdsa", "7: keys: ecdsa needs provider: capd; on kind, choose the keys in cluster.kubeadmConfig"},
		{last, "rollout: {}", "32: rollout needs Cluster API, so set cluster.provider to capd"},
		{last, "drain: {node: newest-machine}", "32: newest-machine needs Cluster API, so set cluster.provider to capd"},
		{last, "waitFor: {log: {manager: kcp, matches: a}}", "32: manager needs Cluster API, so set cluster.provider to capd"},
		{last, "drain: {node: etcd-lead}", `32: unknown node "etcd-lead"; did you mean "etcd-leader"? (valid: ` + fullNodes + ", etcd-leader)"},
	})
}

func TestARolloutCanBeGivenAnotherTarget(t *testing.T) {
	plan, err := mustParse(t, sample(t, "capd")).Plans[0].WithVersions("", "1.33.5")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, plan.Trigger[0].Action.(Upgrade).Target(), v1(33, 5))
}

// A step that gains a field for a node, under a name that Bind does not know, fails here.
func TestBindReplacesARoleWhereverANodeCanStand(t *testing.T) {
	node, tried := re(`\b(cp|worker|spare)-\d\b`), 0
	try := func(text string, place func(testing.TB, string) string, subject func(Plan) Action) {
		for _, at := range node.FindAllStringIndex(text, -1) {
			s, err := Parse("s.yaml", []byte(place(t, text[:at[0]]+EtcdLeader+text[at[1]:])))
			if err != nil {
				// That one has to match an earlier step's node by name.
				if !strings.HasPrefix(text, "restoreEtcdData") && !strings.Contains(err.Error(), "needs a node's name") {
					t.Error(err)
				}
				continue
			}
			unbound := subject(s.Plans[0])
			bound, err := Bind(unbound, func(string) (string, error) { return "picked", nil })
			if tried++; err != nil || !strings.Contains(bound.String(), "picked") || strings.Contains(bound.String(), EtcdLeader) {
				t.Errorf("%s became %q, %v", text, bound, err)
			}
			if !strings.Contains(unbound.String(), EtcdLeader) {
				t.Errorf("binding %s changed the plan", text)
			}
		}
	}
	for _, text := range examples("steps") {
		try(text, inRemedy, func(p Plan) Action { return p.Remedy[0].Action })
	}
	for _, test := range conditionTests {
		try(test.text, inWhen, func(p Plan) Action { return p.Fault[1].When })
	}
	for _, text := range examples("checks") {
		try(text, inSignature, func(p Plan) Action { return p.Signature[0] })
	}
	if tried < len(examples("steps")) {
		t.Errorf("only %d were tried", tried)
	}
}

func TestBindLeavesOtherTextAlone(t *testing.T) {
	read := func(text string) Action { return mustParse(t, inRemedy(t, text)).Plans[0].Remedy[0].Action }
	nobody := errors.New("nobody")
	pick := func(string) (string, error) { return "", nobody }
	for _, action := range []Action{read(`startPod: {node: cp-0, name: etcd-leader}`), read(`writeFile: {node: cp-0, path: /a, content: etcd-leader}`), nil} {
		if bound, err := Bind(action, pick); err != nil || bound != action {
			t.Errorf("got %v, %v", bound, err)
		}
	}
	if _, err := Bind(read(`partition: {nodes: [cp-0, etcd-leader]}`), pick); !errors.Is(err, nobody) {
		t.Errorf("got %v", err)
	}
}
