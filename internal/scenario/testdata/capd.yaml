apiVersion: relapse/v1
kind: Scenario
name: capd
summary: A cluster that Cluster API runs. Its sections are on the same lines as those of full.yaml.
fidelity: stand-in
cluster:
  provider: capd
  clusterAPI: v1.14.2
  kubernetes: v1.33.4
  upgradeTo: v1.34.3
  controlPlanes: 3
  patches:
    - target: kubeletconfiguration
      patch:
        maxPods: 50
  disks:
    - node: cp-3
      path: /var/lib/etcd
      size: 512Mi
arrange:
  - startPod: {node: oldest-machine, name: idle}
fault:
  - {id: slow, slowDisk: {node: newest-machine, path: /var/lib/etcd, delay: 1s}}
  - when: {output: {step: upgrade, matches: etcd}}
    killPod: {node: etcd-leader, pod: etcd}
  - observe: {for: 5s}
trigger:
  - {id: upgrade, rollout: {}}
signature:
  - step: {id: upgrade, fails: true}
remedy:
  - uncordon: {node: cp-0}
