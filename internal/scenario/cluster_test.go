package scenario

import "testing"

func TestCluster(t *testing.T) {
	plan := mustParse(t, sample(t, "full")).Plans[0]
	equal(t, plan.Cluster, Cluster{
		Provider: "kind", Kubernetes: v1(33, 4), ControlPlanes: 3, Workers: 1, Spares: 1, DualStack: true,
		Versions: map[string]string{"etcd": "3.5.21-0", "coredns": "v1.11.3", "kubelet": "v1.32.0"},
		Patches: []Patch{
			{"kubeletconfiguration", "strategic", "maxPods: 50\na: \"on\"\nb: '1'\n"},
			{"etcd", "json", "[{op: remove, path: /spec/priority}]"},
		},
		Disks: []Disk{{Node: "cp-0", Path: "/var/lib/etcd", Bytes: 512 << 20}, {Node: "cp-1", Path: "/var/lib/etcd"}},
	})
	equal(t, List(plan.Cluster.NodeNames()), fullNodes)
	equal(t, plan.Describe(), `full: Every field of a cluster.
Fidelity: stand-in
Cluster: kind, Kubernetes v1.33.4, control planes: 3, workers: 1, spares: 1, dual stack
Starting versions:
  kubelet: v1.32.0
  etcd: 3.5.21-0
  coredns: v1.11.3
Patches:
  kubeletconfiguration (strategic): "maxPods: 50 a: \"on\" b: '1'"
  etcd (json): "[{op: remove, path: /spec/priority}]"
Disks:
  /var/lib/etcd on cp-0 (512Mi)
  /var/lib/etcd on cp-1 (unbounded)
Arrange:
  1. take a snapshot of etcd's data on cp-0 (id snapshot, deadline 3m)
Fault:
  2. stop the node cp-2 (id stop, deadline 3m)
  3. when step upgrade prints a line matching `+"`etcd`"+`, kill the static pod etcd on cp-0 (deadline 3m)
  4. observe for 5s (deadline 35s)
Trigger:
  5. upgrade to v1.34.3 with kubeadm (id upgrade, deadline 50m)
Signature:
  - step upgrade fails
Remedy:
  6. uncordon cp-0 (deadline 1m)
Expected verdict: reproduced
`)
}

func TestEtcdVersionsBecomeImageTags(t *testing.T) {
	for text, want := range map[string]string{"3.5.21": "3.5.21-0", "3.5.21-0": "3.5.21-0", "v3.5.21-1": "3.5.21-1"} {
		equal(t, mustParse(t, sample(t, "full", "v3.5.21", text)).Plans[0].Cluster.Versions["etcd"], want)
	}
}

func TestSplitFault(t *testing.T) {
	plan := mustParse(t, sample(t, "full")).Plans[0]
	before, during := plan.SplitFault()
	equal(t, [][]Step{before, during}, [][]Step{plan.Fault[:1], plan.Fault[1:]})

	plan = mustParse(t, sample(t, "minimal")).Plans[0]
	before, during = plan.SplitFault()
	equal(t, [][]Step{before, during}, [][]Step{plan.Fault, nil})
}

func TestEachCaseHasItsOwnCluster(t *testing.T) {
	const small = "cases:\n  - name: large\n  - name: small\n    cluster: {controlPlanes: 1, workers: 0, versions: {}, patches: []"
	const step = `s.yaml:23: case small: unknown node "cp-2"; did you mean "cp-0"? (valid: cp-0, spare-0)`
	for rest, want := range map[string]string{
		"}":            `s.yaml:19: case small: unknown node "cp-1"; did you mean "cp-0"? (valid: cp-0, spare-0)` + "\n" + step,
		", disks: []}": step,
	} {
		_, err := Parse("s.yaml", []byte(sample(t, "full")+small+rest))
		refused(t, err, want)
	}
	plans := mustParse(t, sample(t, "full")+small+", disks: []}\n    fault: [{stopNode: {node: cp-0}}]").Plans
	equal(t, plans[1].Cluster, Cluster{Provider: "kind", Kubernetes: v1(33, 4), ControlPlanes: 1, Spares: 1, DualStack: true})
	equal(t, []string{Short(plans[0].Trigger[0].Timeout), Short(plans[1].Trigger[0].Timeout)}, []string{"50m", "15m"})
}

func TestRefusesBadClusters(t *testing.T) {
	const (
		jsonPatch = "'[{op: remove, path: /spec/priority}]'"
		disk      = "cp-1, path: /var/lib/etcd"
	)
	refuseEach(t, "full", []edit{
		{"controlPlanes: 3", "controlPlanes: 7", `9: controlPlanes must be 1, 3 or 5, not 7`},
		{"workers: 1", "workers: 4", `10: workers must be from 0 to 3, not 4`},
		{"spares: 1", "spares: -1", `11: spares must be from 0 to 3, not -1`},
		{"ipFamily: dual", "ipFamily: ipv6", `12: unknown ipFamily "ipv6"; did you mean "ipv4"? (valid: ipv4, dual)`},
		{"controlPlanes: 3", "leaderElection: false\n  controlPlanes: 3", `9: leaderElection: false needs one control plane and no spares, or several schedulers would act at once`},
		{"kubelet: 1", "kublet: 1", `13: unknown component "kublet"; did you mean "kubelet"? (valid: ` + List(components) + ")"},
		{"1.32.0", "1.22.0", `13: kubelet: v1.22.0 is too old; Kubernetes 1.23 or later is needed`},
		{"v3.5.21", "3.5", `13: etcd "3.5" is not a full version such as 3.5.21 or 3.5.21-0`},
		{"1.11.3", "latest", `13: coredns "latest" is not a full version such as v1.12.0`},
		{"v1.33.4\n  upgradeTo: v1.34.3", "v1.24.0\n  upgradeTo: v1.25.0", `15: a kubeletconfiguration patch needs Kubernetes and kubeadm 1.25 or later, not v1.24.0`},
		{"kubelet: 1.32.0", "kubeadm: 1.24.1", `15: a kubeletconfiguration patch needs Kubernetes and kubeadm 1.25 or later, not v1.24.1`},
		{"type: json", "type: merge", `16: a merge patch must be a mapping, not a list`},
		{jsonPatch, "{a: b}", `16: a json patch must be a list, not a mapping`},
		{jsonPatch, "'[a'", `16: patch is not valid YAML: did not find expected ',' or ']'`},
		{jsonPatch, `"[a]\n---\n[b]"`, `16: patch must hold exactly one YAML document`},
		{jsonPatch, "''", `16: patch must not be empty`},
		{"512Mi", "3Gi", `18: size must be from 1Mi to 2Gi, not 3Gi`},
		{"512Mi", "512", `18: size must be from 1Mi to 2Gi, not 512`},
		{"512Mi", "1GB", `18: size "1GB" is not a size such as 4096, 512Mi or 1Gi`},
		{disk, "cp-1, path: /var/lib", `19: the disk "/var/lib" must be under /var/lib/ or /mnt/`},
		{disk, "cp-1, path: /var/lib/kubelet/pods", `19: a disk cannot be at or under /var/lib/kubelet, which the node itself needs`},
		{disk, "cp-0, path: /var/lib/etcd", `19: the disk "/var/lib/etcd" overlaps the disk "/var/lib/etcd" of the same node`},
		{disk, "cp-0, path: /var/lib/etcd/wal", `19: the disk "/var/lib/etcd/wal" overlaps the disk "/var/lib/etcd" of the same node`},
	})
}

func TestWithVersionsRechecksPatches(t *testing.T) {
	_, err := mustParse(t, sample(t, "full")).Plans[0].WithVersions("v1.24.0", "v1.25.0")
	refused(t, err, "full: a kubeletconfiguration patch needs Kubernetes and kubeadm 1.25 or later, not v1.24.0")
}
