apiVersion: relapse/v1
kind: Scenario
name: etcd-move-leader-hang
summary: A slow disk on the target leaves etcd's MoveLeader blocked long after the disk has healed.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/8106
fidelity: stand-in
needs: {features: [fuse]}
cluster:
  kubernetes: v1.33.4
  controlPlanes: 3
  disks:
    - {node: cp-2, path: /var/lib/etcd}

arrange:
  - moveEtcdLeader: {to: cp-0}
fault:
  - id: slow
    slowDisk: {node: cp-2, path: /var/lib/etcd/member/wal, delay: 1.5s}
  - when:
      log: {node: cp-0, container: etcd, matches: leadership transfer starting}
    # Three slow syncs from here outlast the election timeout, after which raft has given up.
    waitFor:
      log: {node: cp-2, container: etcd, matches: slow fdatasync, times: 3}
  - heal: {step: slow}
trigger:
  - id: move
    moveEtcdLeader: {to: cp-2}
    timeout: 45s
signature:
  - step: {id: move, fails: true, takesAtLeast: 44s}
  - log: {node: cp-0, container: etcd, matches: leadership transfer starting}
  - log: {node: cp-0, container: etcd, matches: leadership transfer finished, never: true}
  # For the last 30 s of the call nothing is wrong any more.
  - etcd: {node: cp-2, for: 30s, syncBelow: 100ms, leads: false}
  - etcd: {node: cp-0, for: 30s, leads: true}
remedy:
  - moveEtcdLeader: {to: cp-2}

diagnosis:
  possible:
    - - leadership transfer starting
      - slow fdatasync
    - - starts leadership transfer from
      - sync duration of ... expected less than
    - /etcdserverpb.Maintenance/MoveLeader ... DeadlineExceeded
    - request timed out, leader transfer took too long
    - /etcdserverpb.Maintenance/MoveLeader ... error
    - etcdctl move-leader ... context deadline exceeded
  faint:
    - leadership transfer failed
    - leadership transfer starting
  otherCauses:
    - A transfer that did finish, on a disk that is merely slow. Look for "leadership transfer finished".
    - A target that the leader cannot reach.
    - A leader that is being stopped, and gives up on handing over.
  confirm: crictl exec "$(crictl ps --quiet --name ^etcd$)" etcdctl --cacert=/etc/kubernetes/pki/etcd/ca.crt --cert=/etc/kubernetes/pki/etcd/server.crt --key=/etc/kubernetes/pki/etcd/server.key endpoint status --cluster --write-out=table
  confirmedIf: Every member answers and the old one still leads, while the call has not returned.
  remedy: Ask for the transfer again once the target's disk is quick. Give the call a deadline.
