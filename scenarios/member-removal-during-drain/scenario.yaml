apiVersion: relapse/v1
kind: Scenario
name: member-removal-during-drain
summary: An etcd member that is removed while its apiserver still runs costs a controller its lease for good.
references:
  - https://github.com/rancher/cluster-api-provider-rke2/issues/431
  - https://github.com/rancher/cluster-api-provider-rke2/issues/655
fidelity: stand-in
cluster: {kubernetes: v1.33.4, controlPlanes: 3}
timeouts: {apiRequest: 10s}

arrange:
  - startElector: {node: cp-0, name: controller, via: cp-2}
  # It keeps the drain going for a while, as a real workload would.
  - startPod: {node: cp-2, name: workload, shutdown: 10s}
fault:
  - when:
      field: {node: cp-2, path: .spec.unschedulable, equals: 'true'}
    removeEtcdMember: {node: cp-2}
  # Otherwise the liveness probe would end the apiserver. In the incident the kubelet had stopped too.
  - stopService: {node: cp-2, service: kubelet}
# The safe order. With the fault it never gets past the drain.
trigger:
  - id: drain
    drain: {node: cp-2}
    timeout: 90s
  - moveEtcdLeader: {to: cp-0}
  - stopPod: {node: cp-2, pod: kube-apiserver}
  - removeEtcdMember: {node: cp-2}
  - reset: {node: cp-2}
  - observe: {for: 30s}
signature:
  - log: {node: cp-2, container: etcd, matches: the member has been permanently removed from the cluster}
  - log: {node: cp-0, container: controller, matches: '[Ff]ailed to renew lease'}
  # Its calls time out. A dead apiserver would refuse them.
  - log: {node: cp-0, container: controller, matches: 'Error retrieving lease lock.*(time allotted|deadline exceeded|Timeout exceeded)'}
  - lease: {name: controller, renewed: false, for: 60s}
  # The rest of the cluster could have served it all that time.
  - apiServer: {node: cp-0, ready: true, for: 60s}
  - apiServer: {node: cp-2, ready: false, for: 60s}
remedy:
  - killPod: {node: cp-2, pod: kube-apiserver}
  - waitFor:
      log: {node: cp-0, container: controller, matches: '[Ss]uccessfully acquired lease'}
  - reset: {node: cp-2}

diagnosis:
  possible:
    - - &removed the member has been permanently removed from the cluster
      - Failed to renew lease
    - - *removed
      - Error retrieving lease lock
    - - *removed
      - error retrieving resource lock
    - - *removed
      - &late error retrieving resource lock ... unable to return a response in the time allotted
    - - *removed
      - &lateLease Error retrieving lease lock ... unable to return a response in the time allotted
    - - *removed
      - &manager error retrieving resource lock ... leader-election-cap
      - leader election lost
  faint:
    - *late
    - *lateLease
    - Failed to renew lease
    - *removed
    - rejected Raft message from removed member
    # Cluster API's managers.
    - *manager
    - Error retrieving lease lock ... leader-election-cap
    - retrying of unary invoker failed ... 127.0.0.1:2379
    - error retrieving resource lock
  otherCauses:
    - An etcd that has lost its quorum, or is too slow, so that no apiserver works.
    - The controllers of the node that is being removed, which lose their leases in any case.
  confirm: for ip in $(kubectl get nodes -l node-role.kubernetes.io/control-plane -o jsonpath='{..addresses[?(@.type=="InternalIP")].address}'); do case $ip in *:*) ip="[$ip]";; esac; curl -gskm 5 "https://$ip:6443/readyz"; echo " $ip"; done
  confirmedIf: One apiserver fails its check of etcd, while the others say ok.
  remedy: Stop the apiserver whose etcd member is gone, so that its clients connect to another. Then finish removing the node.

cases:
  # A scenario without cases has one of this name.
  - name: default

  - name: capd
    summary: In a real rollout KCP removes the etcd member before the drain, and a controller loses its lease for good.
    needs: {memory: 8Gi}
    cluster:
      provider: capd
      clusterAPI: v1.7.4
      kubernetes: v1.29.4
      upgradeTo: v1.30.3
      # Where the kubelet runs, it kills an apiserver that has lost its etcd outright after 15 s. Upstream takes 80 s.
      patches:
        - target: kube-apiserver
          patch: {spec: {containers: [{name: kube-apiserver, livenessProbe: {periodSeconds: 5, failureThreshold: 3, terminationGracePeriodSeconds: 1}}]}}
    # The controller runs on the first new Machine, which outlasts the rollout.
    arrange:
      - rollout: {wait: false}
      - waitFor: {machines: {count: 4}}
      - pause: {}
      - waitFor: {etcd: {members: 4}}
      - waitSettled: {}
      - startElector: {node: newest-machine, name: controller, via: oldest-machine}
    fault:
      - id: hold
        holdDeletion: {node: oldest-machine, at: pre-drain}
      # Otherwise the liveness probe would end the apiserver. In the incident the kubelet had stopped too.
      - id: kubelet
        when:
          machines: {deleting: cp-0}
        stopService: {node: deleting-machine, service: kubelet}
    trigger:
      - resume: {}
      - waitMachines: {patience: 2m}
    signature:
      - deleting: {node: cp-0, for: 90s}
      - log: {node: cp-0, container: etcd, matches: the member has been permanently removed from the cluster}
      - log: {node: cp-3, container: controller, matches: '[Ff]ailed to renew lease'}
      - log: {node: cp-3, container: controller, matches: 'Error retrieving lease lock.*(time allotted|deadline exceeded|Timeout exceeded)'}
      - lease: {name: controller, renewed: false, for: 90s}
      - apiServer: {node: cp-1, ready: true, for: 90s}
      - apiServer: {node: cp-0, ready: false, for: 90s}
    remedy:
      - killPod: {node: cp-0, pod: kube-apiserver}
      - waitFor:
          log: {node: cp-3, container: controller, matches: '[Ss]uccessfully acquired lease'}
      # The drain needs a kubelet to end the pods.
      - heal: {step: kubelet}
      - heal: {step: hold}
      - waitMachines: {}

  - name: as-reported
    summary: After a drain that succeeds, the real managers lose their leases with the old etcd member, and stay locked out.
    needs: {memory: 8Gi}
    cluster:
      provider: capd
      clusterAPI: v1.8.3
      selfHosted: true
      kubernetes: v1.30.3
      upgradeTo: v1.31.4
      controlPlanes: 1
      workers: 1
      patches:
        - target: kube-apiserver
          patch: {spec: {containers: [{name: kube-apiserver, livenessProbe: {periodSeconds: 5, failureThreshold: 3, terminationGracePeriodSeconds: 1}}]}}
    timeouts: {apiRequest: 10s, startupProbe: 1s}
    # In the report the managers ran on another node than the one that left.
    arrange:
      - drain: {node: cp-0}
      - command: {node: cp-0, run: kubectl wait deployments --all --all-namespaces --for=condition=Available --timeout=-1s}
    fault:
      # Otherwise the liveness probe would end the apiserver. In the incident the kubelet had stopped too.
      - id: kubelet
        when:
          log: {node: cp-0, container: etcd, matches: the member has been permanently removed from the cluster}
        stopService: {node: cp-0, service: kubelet}
      - observe: {for: 1m}
      # For the evidence: where the API says that the Service leads, and where the worker sends it.
      - command: {node: cp-1, run: 'kubectl get endpointslice kubernetes'}
      - command: {node: worker-0, run: 'iptables-save --table nat | grep "default/kubernetes:https.*DNAT"'}
    trigger:
      # Without the fault the managers lose their leases too, and KCP then takes two minutes to let the Machine go.
      - id: rollout
        rollout: {skipWorkers: true, patience: 3m}
    signature:
      - deleting: {node: cp-0, for: 90s}
      - log: {manager: core, matches: leader election lost}
      - log: {manager: core, matches: 'error retrieving resource lock.*(time allotted|deadline exceeded|Timeout exceeded)'}
      - lease: {manager: any, renewed: false, for: 75s}
      - apiServer: {node: cp-1, ready: true, for: 75s}
      - apiServer: {node: cp-0, ready: false, for: 75s}
    remedy:
      - killPod: {node: cp-0, pod: kube-apiserver}
      - waitMachines: {}
