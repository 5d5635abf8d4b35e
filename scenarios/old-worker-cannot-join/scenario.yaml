apiVersion: relapse/v1
kind: Scenario
name: old-worker-cannot-join
summary: Once the control plane has begun to roll, a new worker of the old release cannot read kubeadm's configuration.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/7547
fidelity: real-cause
needs: {memory: 8Gi}
cluster: {provider: capd, clusterAPI: v1.8.3, kubernetes: v1.30.3, upgradeTo: v1.31.4, workers: 1}
timeouts: {resync: 3s, startupProbe: 1s}

fault:
  # An autoscaler would do the same.
  - when:
      machines: {count: 2}
    scaleWorkers: {replicas: 2, wait: false}
trigger:
  - id: rollout
    rollout: {skipWorkers: true, patience: 50s}
signature:
  - step: {id: rollout, fails: true}
  - log:
      node: worker-1
      service: kubeadm
      matches: 'no kind "ClusterConfiguration" is registered for version "kubeadm\.k8s\.io/v1beta4"'
  - condition: {node: worker-1, type: NodeHealthy, status: 'False', reason: WaitingForNodeRef, for: 45s}
remedy:
  - rollout: {}

diagnosis:
  likely:
    - unable to fetch the kubeadm-config ConfigMap ... is registered for version
  possible:
    - failed to decode cluster configuration data ... is registered for version
  otherCauses:
    - A kubeadm that is too new for the configuration that the cluster has stored.
  confirm: kubectl --namespace=kube-system get configmap kubeadm-config -o yaml | grep 'apiVersion.*kubeadm'
  remedy: Give the workers the control plane's release. From Cluster API v1.9 on, a MachineSet waits for that before it adds a Machine.
