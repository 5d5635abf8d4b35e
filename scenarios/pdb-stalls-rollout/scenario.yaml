apiVersion: relapse/v1
kind: Scenario
name: pdb-stalls-rollout
summary: A disruption budget that allows no eviction keeps a Machine in deletion, and the rollout never ends.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/2331
fidelity: real-cause
needs: {memory: 6Gi}
cluster: {provider: capd, clusterAPI: v1.13.3, kubernetes: v1.33.4, upgradeTo: v1.34.3}
timeouts: {resync: 3s, startupProbe: 1s}

arrange:
  - startPod: {node: cp-0, name: workload}
fault:
  - id: budget
    protectPod: {name: workload}
trigger:
  - id: rollout
    rollout: {patience: 1m}
signature:
  - step: {id: rollout, fails: true}
  - condition:
      node: cp-0
      type: Deleting
      status: 'True'
      reason: DrainingNode
      matches: "Pod kube-system/workload: cannot evict pod as it would violate the pod's disruption budget"
      for: 45s
  - log: {manager: core, matches: 'Drain not completed yet.* podsFailedEviction="kube-system/workload"'}
remedy:
  - heal: {step: budget}
  - waitMachines: {}

diagnosis:
  likely:
    - - Drain not completed yet
      - cannot evict pod as it would violate the pod's disruption budget
  possible:
    - - Drain failed, retry in 20s
      - Cannot evict pod as it would violate the pod's disruption budget
    # With these lists empty, only the pods that it could not evict are left.
    - Drain not completed yet, requeuing ... podsWithDeletionTimestamp="" podsToTriggerEvictionLater="" podsToWaitCompletedNow="" podsToWaitCompletedLater
  faint:
    - Cannot evict pod as it would violate the pod's disruption budget
    - error when evicting pod ... global timeout reached
    - Drain failed, retry in 20s
    - Drain not completed yet
    - Draining the node before deletion
    - error when evicting pod ... will retry after 5s
    - The disruption budget ... needs ... healthy pods and has
    - DrainingSucceeded ... DrainingFailed
    - Eviction failed ... disruption budget
    - Failed to evict pod ... Too Many Requests
    - Failed to evict pod ... 429
    - drain did not complete within
    - There are pending pods in node ... error when evicting
  otherCauses:
    - A budget that holds a drain only until another replica is ready.
    - A pod that does not end, for its finalizer, its volume or a node that is gone, if no line names a budget.
  confirm: kubectl get poddisruptionbudgets --all-namespaces -o jsonpath='{range .items[?(@.status.disruptionsAllowed==0)]}{.metadata.namespace}/{.metadata.name}{"\n"}{end}'
  confirmedIf: A budget that it lists covers a pod on the node that is being drained.
  remedy: Add a replica, or relax the budget. A nodeDrainTimeout on the Machine ends the wait, and the pod with it.
