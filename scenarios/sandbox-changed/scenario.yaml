apiVersion: relapse/v1
kind: Scenario
name: sandbox-changed
summary: With containerd and the kubelet on different cgroup drivers, the kubelet kills a healthy etcd.
references:
  - https://github.com/kubernetes/kubernetes/issues/110177
fidelity: stand-in
# Recent kubelets take the driver from a runtime that reports it, so this stays on the report's release line.
cluster: {kubernetes: v1.24.3, leaderElection: false}
timeouts: {syncFrequency: 5s, apiRequest: 5s}

fault:
  - id: mismatch
    editFile: {node: cp-0, path: /etc/containerd/config.toml, replace: SystemdCgroup = true, with: SystemdCgroup = false}
  - restartNode: {node: cp-0}
trigger:
  - waitSettled: {}
  - pruneCgroup: {node: cp-0, pod: etcd}
  - observe: {for: 40s}
signature:
  - event: {node: cp-0, pod: etcd, reason: SandboxChanged}
  - exit: {node: cp-0, container: etcd, code: 0, newSandbox: true}
remedy:
  - heal: {step: mismatch}
  - restartNode: {node: cp-0}
  - waitSettled: {}
  - pruneCgroup: {node: cp-0, pod: etcd}
  - observe: {for: 10s}
