apiVersion: relapse/v1
kind: Scenario
name: dead-member-blocks-join
summary: The etcd member of a control plane that died keeps its replacement from joining.
references:
  - https://github.com/kubernetes/kubernetes/issues/81071
fidelity: real-cause
cluster: {kubernetes: v1.33.4, controlPlanes: 3, spares: 1}

fault:
  - stopNode: {node: cp-2}
  - forgetNode: {node: cp-2}
trigger:
  - id: join
    join: {node: spare-0}
signature:
  # From 1.36 kubeadm's check is content with a quorum, and it is etcd that refuses the new member.
  - step: {id: join, fails: true, output: 'error execution phase (check-etcd: etcd cluster is not healthy|etcd-join: .*etcdserver: unhealthy cluster)'}
  # The other two have a quorum throughout.
  - etcd: {node: cp-0, for: 1m}
remedy:
  - removeEtcdMember: {node: cp-2}
  - reset: {node: spare-0}
  - join: {node: spare-0}

diagnosis:
  possible:
    - error execution phase check-etcd
    - etcd cluster is not healthy
    - '[check-etcd] Checking that the etcd cluster is healthy ... failed to dial endpoint'
    - 'etcdserver: unhealthy cluster'
    - 'etcdserver: Peer URLs already exists'
    - error syncing endpoints with etc
    - duplicate node name found ... etcd cluster join failed
  faint:
    - failed to dial endpoint ... with maintenance client
    - rejecting member add request ... has not been connected to all peers
    - not healthy for reconfigure, rejecting member add
    - re-configuration failed due to not enough started members
    - prober detected unhealthy status
    - health check for peer ... could not connect
    - failed to reach the peer URL
    - 'is unhealthy: failed to commit proposal'
    - Failed to get etcd status for
  otherCauses:
    - A member that lives, but that the joining node cannot reach on port 2379.
    - A member that joined less than 5 s ago. etcd refuses the next until then, and kubeadm asks again.
    - A stale address in the annotations of etcd's pods.
    - An etcd that has no quorum, or does not run at all.
    - A member that was added and has not started yet, or whose certificate is refused.
    - A second node that really has the same name.
  confirm: crictl exec "$(crictl ps --quiet --name ^etcd$)" etcdctl --cacert=/etc/kubernetes/pki/etcd/ca.crt --cert=/etc/kubernetes/pki/etcd/server.crt --key=/etc/kubernetes/pki/etcd/server.key endpoint health --cluster
  confirmedIf: One member does not answer, and its node is gone for good.
  remedy: Remove the dead node's member with etcdctl member remove. Then reset the new node and join it again.
