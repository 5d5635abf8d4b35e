apiVersion: relapse/v1
kind: Scenario
name: backup
summary: >
  A copy of etcd.yaml
  shadows the manifest.
references: [https://example.com/report]
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3}
timeouts: {upgradeManifests: 60s, syncFrequency: 1m30s}
arrange:
  - waitSettled:
fault:
  - copyFile: {node: cp-0, from: /m/etcd.yaml, to: /m/etcd.bak}
  - waitSettled: {quiet: 25s}
    timeout: 1h
trigger:
  - id: upgrade
    kubeadmUpgrade:
signature:
  - step: {id: upgrade, fails: false}
  - runningImage: {node: cp-0, container: etcd, unchanged: false}
remedy:
  - removeFile: {node: cp-0, path: /m/etcd.bak}
  - kubeadmUpgrade: {}
waive:
  schedulable: There is no network.
  api-ready: It stays down.
cases:
  - name: old
  - name: fixed
    summary: A later release.
    expect: not-reproduced
    fidelity: stand-in
    cluster: {upgradeTo: v1.34.9}
    timeouts: {fileCheckFrequency: 5s}
    arrange: []
    waive: {}
