apiVersion: relapse/v1
kind: Scenario
name: machine-stuck-deleting
summary: etcd and the apiserver crash-loop on a Machine that cannot drain, and containerd blames both loopbacks.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/4253
  - https://github.com/kubernetes/kubernetes/issues/99850
fidelity: real-cause
needs: {memory: 8Gi}
cluster:
  provider: capd
  kubernetes: v1.29.4
  upgradeTo: v1.30.3
  controlPlanes: 3
  # An apiserver that has lost its etcd is killed outright after 15 s, where upstream takes 80 s.
  patches:
    - target: kube-apiserver
      patch: {spec: {containers: [{name: kube-apiserver, livenessProbe: {periodSeconds: 5, failureThreshold: 3, terminationGracePeriodSeconds: 1}}]}}
timeouts: {apiRequest: 10s, startupProbe: 1s}

arrange:
  # A rollout removes the oldest Machine first.
  - &workload
    startPod: {node: oldest-machine, name: workload}
fault:
  - &budget
    id: budget
    protectPod: {name: workload}
signature:
  - deleting: {node: cp-0, for: 2m}
  - log: {node: cp-0, container: etcd, matches: the member has been permanently removed from the cluster}
  - log: {node: cp-0, service: kubelet, matches: 'CrashLoopBackOff.* container=etcd '}
  - log: {node: cp-0, service: kubelet, matches: 'CrashLoopBackOff.* container=kube-apiserver '}
  - log:
      node: cp-0
      service: containerd
      matches: 'failed to connect to localhost:2379 inside namespace .* IPv4: dial tcp4 127\.0\.0\.1:2379: connect: connection refused IPv6 dial tcp6 \[::1\]:2379: connect: connection refused'

diagnosis:
  likely:
    - - the member has been permanently removed from the cluster
      - failed to connect to localhost:2379 inside namespace
      - CrashLoopBackOff ... container=kube-apiserver
      - Cannot evict pod as it would violate the pod's disruption budget
  possible:
    - - the member has been permanently removed from the cluster
      - failed to connect to localhost:2379 inside namespace
    - - the member has been permanently removed from the cluster
      - CrashLoopBackOff ... container=etcd
    - failed to connect to localhost:2379 inside namespace
    - Failed to connect to the etcd pod on the
    - could not establish a connection to any etcd node
  faint:
    - the member has been permanently removed from the cluster
    - data-dir used by this member must be removed
    - error forwarding port 2379 to pod
    - restarting failed container=etcd
    - Waiting for machines to be deleted
    - rejected stream from remote peer because it was removed
  otherCauses:
    - A member that was removed in good order, in the seconds until its node is gone.
    - Any other cause that keeps etcd from running.
  confirm: kubectl get machines --all-namespaces | grep Deleting
  confirmedIf: A Machine has been Deleting for minutes, and its node is the one whose etcd crashes.
  remedy: Let the Machine's drain finish, as by relaxing the disruption budget that holds it. Cluster API v1.8.2 and later remove the member after the drain.

cases:
  - name: old-order
    summary: KCP removes the etcd member before the drain, so a drain that is stuck leaves a control plane crash-looping.
    cluster:
      clusterAPI: v1.7.4
      keys: ecdsa
      patches:
        # A drain stalls for as long as the manager's connection leads to an apiserver that has lost its etcd.
        - target: kube-apiserver
          patch:
            spec:
              containers:
                - name: kube-apiserver
                  livenessProbe: {periodSeconds: 1, failureThreshold: 2, terminationGracePeriodSeconds: 1}
                  # Two cores are busy while an apiserver starts, in good part with collecting its garbage.
                  env: [{name: GOGC, value: "300"}]
        - target: kube-controller-manager
          type: json
          patch: &quick
            # No Machine can join until a leader has signed its token, and the last leader may have been on the one that went.
            - {op: add, path: /spec/containers/0/command/-, value: --leader-elect-lease-duration=7s}
            - {op: add, path: /spec/containers/0/command/-, value: --leader-elect-renew-deadline=5s}
            - {op: add, path: /spec/containers/0/command/-, value: --leader-elect-retry-period=1s}
            # It would make two RSA keys for its port just when the apiserver beside it needs the CPU.
            - {op: add, path: /spec/containers/0/command/-, value: --secure-port=0}
            - {op: remove, path: /spec/containers/0/startupProbe}
            - {op: remove, path: /spec/containers/0/livenessProbe}
        - {target: kube-scheduler, type: json, patch: *quick}
    timeouts: {apiRequest: 10s, startupProbe: 1s, etcdDial: 3s, podsReady: 20s}
    arrange:
      - *workload
      # Each drain would wait for CoreDNS to stop, and kube-proxy's upgrade for the pods of deleted Nodes to be collected.
      - command:
          node: cp-0
          run: |
            kubectl -n kube-system patch deployment coredns -p 'spec: {template: {spec: {terminationGracePeriodSeconds: 0}}}'
            kubectl -n kube-system patch daemonset kube-proxy -p 'spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 6}}}'
    trigger:
      - rollout: {patience: 2m4s}
    remedy:
      - heal: {step: budget}
      - waitMachines: {}

  - name: fixed-order
    summary: KCP removes the etcd member after the drain, so the Machine stays healthy while its drain is stuck.
    cluster: {clusterAPI: v1.8.4}
    # The drain is stuck for as long as in the old order. Then it is let go, so that the rollout can show that it ends.
    fault:
      - *budget
      - when:
          machines: {deleting: cp-0}
        observe: {for: 2m15s}
      - heal: {step: budget}
    trigger:
      - rollout: {patience: 5m}
    expect: not-reproduced

  - name: as-reported
    summary: The old order again, in a dual-stack cluster that manages itself.
    cluster: {clusterAPI: v1.7.4, selfHosted: true, ipFamily: dual}
    trigger:
      - rollout: {patience: 2m15s}
    # The move makes the Machines anew and in any order, so the oldest need not be cp-0.
    signature:
      - deleting: {node: deleting-machine, for: 2m}
      - log: {node: deleting-machine, container: etcd, matches: the member has been permanently removed from the cluster}
      - log: {node: deleting-machine, service: kubelet, matches: 'CrashLoopBackOff.* container=etcd '}
      - log: {node: deleting-machine, service: kubelet, matches: 'CrashLoopBackOff.* container=kube-apiserver '}
      - log:
          node: deleting-machine
          service: containerd
          matches: 'failed to connect to localhost:2379 inside namespace .* IPv4: dial tcp4 127\.0\.0\.1:2379: connect: connection refused IPv6 dial tcp6 \[::1\]:2379: connect: connection refused'
    remedy:
      - heal: {step: budget}
      - waitMachines: {}
