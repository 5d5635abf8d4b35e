package scenario

import (
	"fmt"
	"testing"
)

func refuseItems(t *testing.T, place func(testing.TB, string) string, line int, causes map[string]string) {
	for text, cause := range causes {
		t.Run(text, func(t *testing.T) {
			_, err := Parse("s.yaml", []byte(place(t, text)))
			refused(t, err, fmt.Sprintf("s.yaml:%d: %s", line, cause))
		})
	}
}

const fullNodes = "cp-0, cp-1, cp-2, worker-0, spare-0"

func TestRefusesBadActions(t *testing.T) {
	refuseItems(t, inRemedy, remedyLine, map[string]string{
		`stopPods: {}`:                                                  `unknown step or field "stopPods"; did you mean "stopPod"? (valid: ` + List(stepFields()) + ")",
		`drain: {node: worker-1}`:                                       `unknown node "worker-1"; did you mean "worker-0"? (valid: ` + fullNodes + ")",
		`writeFile: {node: cp-0, path: /a}`:                             `writeFile needs the field "content"`,
		`writeFile: {node: cp-0, path: /a, content: {a: b}}`:            `content must be a single value, not a mapping`,
		`editFile: {node: cp-0, path: /a, replace: '^', with: a}`:       `replace "^" matches the empty string, so it could never miss`,
		`editFile: {node: cp-0, path: /a, replace: "(a\nb", with: a}`:   "replace is not an RE2 pattern: missing closing ): `(a\\nb`",
		`damageFile: {node: cp-0, path: /a, length: 2Mi}`:               `length must be from 1 to 1Mi, not 2Mi`,
		`damageFile: {node: cp-0, path: /a, offset: -1}`:                `offset "-1" is not a size such as 4096, 512Mi or 1Gi`,
		`damageFile: {node: cp-0, path: /a, offset: 17179869184Gi}`:     `offset must be from 0 to 1024Gi, not 17179869184Gi`,
		`damageFile: {node: cp-0, path: /a, length: 1, truncate: true}`: `length does not go with truncate, which cuts off everything from offset on`,
		`stopService: {node: cp-0, service: 'kube*'}`:                   `service "kube*" must be the plain name of a systemd service, such as kubelet`,
		`stopService: {node: cp-0, service: --all}`:                     `service "--all" must be the plain name of a systemd service, such as kubelet`,
		`stopService: {node: cp-0, service: a.socket}`:                  `service "a.socket" is another kind of unit than a service`,
		`setPodFlag: {node: cp-0, pod: etcd, flag: a=b, value: c}`:      `flag "a=b" must be a flag's name alone: a-z, 0-9 and hyphens`,
		`setPodFlag: {node: cp-0, pod: etcd, flag: '--', value: c}`:     `flag "--" must be a flag's name alone: a-z, 0-9 and hyphens`,
		`setPodFlag: {node: cp-0, pod: etcd, flag: a, value: "b\n"}`:    `value must be one line without control characters`,
		`dropTraffic: {node: cp-0}`:                                     `dropTraffic needs address, port or both`,
		`dropTraffic: {node: cp-0, port: 65536}`:                        `port must be from 1 to 65535, not 65536`,
		`dropTraffic: {node: cp-0, address: cp-0}`:                      `address must be another node than "cp-0", whose traffic it is`,
		`dropTraffic: {node: cp-0, address: cp-3}`:                      `unknown node "cp-3"; did you mean "cp-0"? (valid: ` + fullNodes + ")",
		`dropTraffic: {node: cp-0, address: 192.0.2.0/24}`:              `address "192.0.2.0/24" must be an IP address or a node's name`,
		`dropTraffic: {node: cp-0, address: 192.0.2.1, family: ipv6}`:   `family is ipv6, but 192.0.2.1 is an ipv4 address`,
		`partition: {nodes: []}`:                                        `nodes needs at least one node`,
		`partition: {nodes: [cp-0, cp-0]}`:                              `duplicate node "cp-0"`,
		`partition: {nodes: [` + fullNodes + `]}`:                       `nodes must leave at least one node on the other side`,
		`resolveName: {node: cp-0, name: a..b, to: '::1'}`:              `name "a..b" must be a DNS name: lower-case labels joined by dots`,
		`resolveName: {node: cp-0, name: a, to: []}`:                    `to needs at least one address`,
		`resolveName: {node: cp-0, name: a, to: ['::1%lo']}`:            `to "::1%lo" must be an IP address`,
		`slowDisk: {node: cp-0, path: /var/lib/etcd, delay: 61s}`:       `delay must be at most 1m, not 1m1s`,
		`stallDisk: {node: cp-2, path: /var/lib/etcd}`:                  `"/var/lib/etcd" is on no disk of cp-2; declare one, as in cluster.disks: [{node: cp-2, path: /var/lib/etcd}]`,
		`failDisk: {node: cp-0, path: /var/lib/etcd2}`:                  `"/var/lib/etcd2" is on no disk of cp-0; declare one, as in cluster.disks: [{node: cp-0, path: /var/lib/etcd2}]`,
		`fillDisk: {node: cp-0, path: /var/lib/etcd/member}`:            `fillDisk fills a whole disk; write "/var/lib/etcd"`,
		`fillDisk: {node: cp-1, path: /var/lib/etcd}`:                   `fillDisk needs a disk with a size, as in cluster.disks: [{node: cp-1, path: /var/lib/etcd, size: 512Mi}]`,
		`wipeEtcdData: {node: worker-0}`:                                `wipeEtcdData needs a control plane, but worker-0 is a worker`,
		`moveEtcdLeader: {to: worker-0}`:                                `moveEtcdLeader needs a control plane, but worker-0 is a worker`,
		`startElector: {node: cp-0, name: a, via: worker-0}`:            `startElector needs a control plane, but worker-0 is a worker`,
		`restoreEtcdData: {node: cp-1}`:                                 `restoreEtcdData needs an earlier snapshotEtcdData of cp-1`,
		`waitFor: {}`:                                                   `waitFor needs one of condition, etcd, field, log, machines, moment, output`,
		`waitFor: {output: {step: upgrade, matches: a}}`:                `output is only for when, as nothing but the fault runs beside a trigger step`,
		`{observe: {for: 1m}, timeout: 1m}`:                             `for (1m) must be less than the step's timeout (1m)`,
		`observe: {for: 25h}`:                                           `for must be at most 24h, not 25h`,
		`heal: {step: stp}`:                                             `unknown earlier fault step id "stp"; did you mean "stop"? (valid: stop)`,
		`heal: {step: upgrade}`:                                         `step upgrade is no fault: kubeadmUpgrade leaves nothing to heal`,
		`kubeadmInit: {}`:                                               `kubeadmInit needs a cluster of one node, with no workers and no spares`,
		`join: {node: spare-0, as: master}`:                             `unknown as "master" (valid: control-plane, worker)`,
		`{drain: {node: cp-0}, when: {etcd: {members: 1}}}`:             `when is only for the steps of fault; in remedy, put a waitFor step first`,
	})
}

func TestRefusesBadConditions(t *testing.T) {
	refuseItems(t, inWhen, whenLine, map[string]string{
		``:                              `when needs one of condition, etcd, field, log, machines, moment, output`,
		`log: {}, etcd: {}`:             `when has both etcd and log; give each its own step`,
		`log: {node: cp-0, matches: a}`: `log needs one of service, container`,
		`log: {node: cp-0, service: a, container: b, matches: c}`: `log has both service and container; give only one`,
		`log: {node: cp-0, service: a, matches: b, times: 0}`:     `times must be from 1 to 10000, not 0`,
		`output: {step: stop, matches: a}`:                        `unknown trigger step id "stop" (valid: upgrade)`,
		`field: {path: .a, equals: b}`:                            `field needs one of node, object`,
		`field: {node: cp-0, namespace: a, path: .a, equals: b}`:  `namespace goes with object, not with node`,
		`field: {object: -o/a, path: .a, equals: b}`:              `object "-o/a" must be kind/name, such as lease/kube-scheduler`,
		`field: {node: cp-0, path: '{.a}', equals: b}`:            `path "{.a}" must be a JSONPath on one line without braces, such as .spec.unschedulable`,
		`etcd: {}`:                 `etcd needs leader, members or both`,
		`etcd: {members: 5}`:       `members is 5, but the control planes and spares come to 4`,
		`etcd: {leader: worker-0}`: `etcd needs a control plane, but worker-0 is a worker`,
	})
}

func TestRefusesBadCheckFields(t *testing.T) {
	refuseItems(t, inSignature, signatureLine, map[string]string{
		`event: {node: cp-0, pod: etcd, reason: a b}`:    `reason "a b" must be one word, such as SandboxChanged`,
		`exit: {node: cp-0, container: etcd, code: 256}`: `code must be from 0 to 255, not 256`,
		`apiServer: {node: cp-0}`:                        `apiServer needs the field "ready"`,
		`apiServer: {node: balance, ready: true}`:        `unknown node "balance"; did you mean "balancer"? (valid: ` + fullNodes + ", balancer)",
		`apiServer: {node: worker-0, ready: true}`:       `apiServer needs a control plane, but worker-0 is a worker`,
		`apiServer: {node: cp-0, ready: true, for: 2s}`:  `for must be at least 3s, not 2s`,
		`etcd: {node: cp-0, for: 4s}`:                    `for must be at least 5s, not 4s`,
		`lease: {name: a}`:                               `lease needs the field "renewed"`,
		`lease: {name: a, renewed: true, for: 4s}`:       `for must be at least 5s, not 4s`,
	})
}

func TestRefusesWhatOneNodeCannotDo(t *testing.T) {
	refuseEach(t, "minimal", []edit{
		{"arrange: []", "arrange: [{removeEtcdMember: {node: cp-0}}]", `8: etcd cannot remove its only member; raise cluster.controlPlanes or cluster.spares`},
		{"arrange: []", "arrange: [{join: {node: cp-0}}]", `8: a control plane joins through the balancer, which needs cluster.controlPlanes above 1 or cluster.spares above 0`},
		{"arrange: []", "arrange: [{dropTraffic: {node: cp-0, address: '::1'}}]", `8: ipv6 traffic needs cluster.ipFamily: dual`},
		{"signature:", "signature:\n  - apiServer: {node: balancer, ready: true}", `15: there is a balancer only with cluster.controlPlanes above 1 or cluster.spares above 0`},
	})
}

func TestRefusesStepsThatDoNotFitTogether(t *testing.T) {
	const noHeal = "step stop is in fault, so the control arm would have nothing to heal; heal it in fault or remedy"
	refuseEach(t, "full", []edit{
		{"arrange:", "arrange:\n  - heal: {step: stop}", "21: " + noHeal},
		{"trigger:", "trigger:\n  - heal: {step: stop}", "28: " + noHeal},
		{"fault:", "fault:\n  - heal: {step: stop}", `23: unknown earlier fault step id "stop" (valid: none)`},
		{"remedy:", "remedy:\n  - heal: {step: stop}\n  - heal: {step: stop}", `33: step stop is already healed`},
		{"trigger:", "  - snapshotEtcdData: {node: cp-1}\ntrigger:\n  - restoreEtcdData: {node: cp-1}", `29: the snapshotEtcdData of cp-1 is in fault, so the control arm would have nothing to restore`},
		{"step: {id: upgrade, fails: true}", "log: {node: cp-0, service: a, matches: b, never: true}", `29: signature has only log checks with never, so it would match when nothing happens`},
	})
}

func TestHealsInEverySection(t *testing.T) {
	mustParse(t, sample(t, "full",
		"arrange:", "arrange:\n  - {id: a, moveEtcdLeader: {to: cp-1}}\n  - {id: b, partition: {nodes: [cp-0]}}\n  - heal: {step: a}",
		"trigger:", "  - heal: {step: stop}\ntrigger:\n  - heal: {step: b}\n  - {id: c, pauseNode: {node: cp-0}}",
		"remedy:", "remedy:\n  - heal: {step: c}\n  - restoreEtcdData: {node: cp-0}"))
}
