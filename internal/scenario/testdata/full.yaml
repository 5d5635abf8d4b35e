apiVersion: relapse/v1
kind: Scenario
name: full
summary: Every field of a cluster.
fidelity: stand-in
cluster:
  kubernetes: v1.33.4
  upgradeTo: v1.34.3
  controlPlanes: 3
  workers: 1
  spares: 1
  ipFamily: dual
  versions: {etcd: v3.5.21, coredns: 1.11.3, kubelet: 1.32.0}
  patches:
    - {target: kubeletconfiguration, patch: {maxPods: 50, a: "on", b: '1'}}
    - {target: etcd, type: json, patch: '[{op: remove, path: /spec/priority}]'}
  disks:
    - {node: cp-0, path: /var/lib/etcd, size: 512Mi}
    - {node: cp-1, path: /var/lib/etcd}
arrange:
  - {id: snapshot, snapshotEtcdData: {node: cp-0}}
fault:
  - {id: stop, stopNode: {node: cp-2}}
  - when: {output: {step: upgrade, matches: etcd}}
    killPod: {node: cp-0, pod: etcd}
  - observe: {for: 5s}
trigger:
  - {id: upgrade, kubeadmUpgrade: {}}
signature:
  - step: {id: upgrade, fails: true}
remedy:
  - uncordon: {node: cp-0}
