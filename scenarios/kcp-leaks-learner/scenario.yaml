apiVersion: relapse/v1
kind: Scenario
name: kcp-leaks-learner
summary: A Machine that is deleted before its etcd has started leaves a learner behind, and no other Machine joins.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/13221
  - https://github.com/kubernetes-sigs/cluster-api/issues/13667
  - https://github.com/kubernetes-sigs/cluster-api/pull/13685
fidelity: real-cause
needs: {memory: 8Gi}
cluster: {provider: capd, clusterAPI: v1.13.3, kubernetes: v1.33.4}
timeouts: {resync: 3s, startupProbe: 1s}

fault:
  # Any cause would do that keeps the new Machine's kubelet from running.
  - when:
      log: {node: cp-1, service: containerd, matches: containerd successfully booted}
    editKubelet: {node: cp-1, flags: [--no-such-flag=true]}
  - when:
      log: {node: cp-0, container: etcd, matches: '"msg":"added member"'}
    deleteMachine: {node: cp-1, wait: false}
  # A cloud would end the machine now. CAPD first waits for its kubeadm, which takes two minutes to give up.
  - when:
      condition: {node: cp-1, type: Deleting, status: 'True', reason: WaitingForInfrastructureDeletion}
    command: {node: cp-1, run: pkill kubeadm}
trigger:
  - id: scale
    scale: {replicas: 3, patience: 50s}
signature:
  - step: {id: scale, fails: true}
  - condition:
      type: EtcdClusterHealthy
      status: 'False'
      matches: 'Etcd member \d+ \(Name not yet assigned\) does not have a corresponding Machine'
      for: 30s
  # The member of a Machine that is still joining gets the same message, but keeps no other out.
  - log: {node: cp-2, service: kubeadm, matches: too many learner members in cluster}
  - machines: {count: 2, for: 30s}
remedy:
  - removeEtcdMember: {node: cp-1}
  - waitMachines: {}

diagnosis:
  possible:
    - Name not yet assigned ... does not have a corresponding Machine
    - too many learner members in cluster ... error execution phase
    - - too many learner members in cluster
      - Waiting for control plane to pass preflight checks ... does not have a corresponding Node yet
  faint:
    - too many learner members in cluster
    - does not have a corresponding Machine ... etcd member
    - The list of etcd members does not match the list of Machines and Nodes
    # A member without a name, in etcdctl member list.
    - 'unstarted, , https:// ... :2380'
    - control plane nodes, but ... etcd members
  otherCauses:
    - A Machine that is joining at that very moment.
    - A learner that a failed kubeadm join has left, with no Cluster API.
  confirm: kubectl get kubeadmcontrolplanes --all-namespaces -o yaml | grep 'Name not yet assigned'
  confirmedIf: It prints that message, and no Machine is joining.
  remedy: Remove the member that has no name with etcdctl member remove. Cluster API v1.13.2 and later remove it themselves.

cases:
  - name: leak
    summary: KCP passes over an etcd member that has no name, so the learner of a deleted Machine stays.
    cluster:
      versions: {kcp: v1.13.1}

  - name: fixed
    summary: KCP removes the learner of a deleted Machine, and goes on.
    cluster:
      versions: {kcp: v1.13.2}
    expect: not-reproduced
