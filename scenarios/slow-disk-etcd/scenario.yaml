apiVersion: relapse/v1
kind: Scenario
name: slow-disk-etcd
summary: A slow disk on the newest Machine leaves KCP blocked in MoveLeader, and its rollout at four Machines.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/8106
fidelity: stand-in
needs: {memory: 8Gi, features: [fuse]}
cluster:
  provider: capd
  controlPlanes: 3
  disks:
    - {node: cp-3, path: /var/lib/etcd}
  patches:
    # KCP goes on only while the slow member's apiserver counts as healthy.
    - target: kube-apiserver
      type: json
      patch:
        - {op: add, path: /spec/containers/0/command/-, value: --etcd-readycheck-timeout=10s}
        - {op: add, path: /spec/containers/0/command/-, value: --etcd-healthcheck-timeout=10s}
    # A deletion can wait on an apiserver that has lost its etcd. It is killed after 30 s, where upstream takes 80 s.
    - target: kube-apiserver
      patch: {spec: {containers: [{name: kube-apiserver, livenessProbe: {failureThreshold: 3}}]}}
timeouts: {apiRequest: 20s}

# KCP is held where it would next remove the oldest Machine, whose member leads.
arrange:
  - &start {rollout: {wait: false}}
  - &fourth {waitFor: {machines: {count: 4}}}
  - &pause {pause: {}}
  - &votes {waitFor: {etcd: {members: 4}}}
  - &settled {waitSettled: {}}
  - &leads {moveEtcdLeader: {to: oldest-machine}}
fault:
  - id: slow
    slowDisk: {node: newest-machine, path: /var/lib/etcd/member/wal, delay: 1.5s}
  - when:
      log: {node: cp-0, container: etcd, matches: leadership transfer starting}
    # Three slow syncs from here outlast the election timeout, after which raft has given up.
    waitFor:
      log: {node: cp-3, container: etcd, matches: slow fdatasync, times: 3}
  - heal: {step: slow}
trigger:
  - &resume {resume: {}}
  # KCP first checks every member, which takes over a minute while one of them is slow.
  - &call {waitFor: {log: {node: cp-0, container: etcd, matches: leadership transfer starting}}}
  - &deletion {id: deletion, waitFor: {machines: {deleting: cp-0}}, timeout: 2m}
  - waitMachines: {}
signature:
  - step: {id: deletion, fails: true}
  - machines: {count: 4, for: 90s}
  - goroutine: {manager: kcp, matches: 'etcd\.\(\*Client\)\.MoveLeader'}
  - log: {node: cp-0, container: etcd, matches: leadership transfer starting}
  - log: {node: cp-0, container: etcd, matches: leadership transfer finished, never: true}
  # The call in the dump is the first one: none has returned.
  - log: {manager: kcp, matches: '[Ff]ailed to move (etcd )?leader', never: true}
  # For the last 90 s nothing is wrong any more.
  - etcd: {node: cp-3, for: 90s, syncBelow: 100ms, leads: false}
  - etcd: {node: cp-0, for: 90s, leads: true}

diagnosis:
  likely:
    - - etcd.(*Client).MoveLeader
      - ForwardEtcdLeadership
  possible:
    # KCP logs nothing while it is blocked.
    - - Rolling out Control Plane machines
      - leadership transfer starting
      - slow fdatasync
    - Failed to move leadership to candidate machine
    - Failed to move etcd leader
    - etcd.(*Client).MoveLeader
    - request timed out, leader transfer took too long
    - ForwardEtcdLeadership ... goroutine
  faint:
    - slow fdatasync
    - sync duration of ... expected less than
    - leader is overloaded likely from slow disk
  otherCauses:
    - A candidate whose member has not started, or cannot be reached.
    - A leader that is being stopped, and gives up on handing over.
    - A disk or a node that is slow, with no rollout going on.
  confirm: kubectl logs --namespace capi-kubeadm-control-plane-system deployment/capi-kubeadm-control-plane-controller-manager --since=10m
  confirmedIf: KCP has logged nothing about the cluster for minutes, while its rollout has one Machine too many.
  remedy: Restart the KubeadmControlPlane manager. From Cluster API v1.4.0 its calls to etcd have a timeout.

cases:
  - name: no-call-timeout
    summary: With no effective timeout on its calls to etcd, as in the report, KCP stays blocked after the disk has healed.
    cluster: {clusterAPI: v1.8.4, kubernetes: v1.29.4, upgradeTo: v1.30.3}
    arrange:
      - setManagerFlag: {manager: kcp, flag: etcd-call-timeout-duration, value: 24h}
      - *start
      - *fourth
      - *pause
      - *votes
      - *settled
      - *leads
    trigger:
      - *resume
      - *call
      - *deletion
      # Without a timeout KCP can also hang, with no fault, as it asks the removed member for its status.
      - &timeout {setManagerFlag: {manager: kcp, flag: etcd-call-timeout-duration, value: 15s}}
      - waitMachines: {}
    remedy:
      - *timeout
      - waitMachines: {}

  - name: as-reported
    summary: The same on the release of the report, which has no timeout, in a cluster with a worker.
    cluster:
      clusterAPI: v1.3.3
      kubernetes: v1.23.6
      upgradeTo: v1.24.3
      workers: 1
      # These apiservers have one timeout for both of their checks of etcd.
      patches:
        - {target: kube-apiserver, type: json, patch: [{op: add, path: /spec/containers/0/command/-, value: --etcd-healthcheck-timeout=10s}]}
        - {target: kube-apiserver, patch: {spec: {containers: [{name: kube-apiserver, livenessProbe: {failureThreshold: 3}}]}}}
    timeouts: {apiRequest: 20s, startupProbe: 1s}
    remedy:
      - killManager: {manager: kcp}
      - waitMachines: {}

  - name: current
    summary: The current release gives the slow member up, tries another and finishes the rollout.
    cluster: {clusterAPI: v1.14.2, kubernetes: v1.33.4, upgradeTo: v1.34.3}
    expect: not-reproduced
