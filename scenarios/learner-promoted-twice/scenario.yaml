apiVersion: relapse/v1
kind: Scenario
name: learner-promoted-twice
summary: The reply to an etcd learner's promotion is lost, and kubeadm join fails by asking for it again.
references:
  - https://github.com/kubernetes/kubeadm/issues/3152
  - https://github.com/kubernetes/kubeadm/issues/3317
fidelity: real-cause
# Older kubeadm joins a member as a voter. The later patch releases of v1.30 to v1.32 have the fix.
needs: {releaseLines: [v1.29, v1.30, v1.31, v1.32]}
cluster: {kubernetes: v1.30.3, spares: 1}

fault:
  - when: {moment: {step: join, node: spare-0, name: etcd MemberPromote}}
    loseReply: {}
trigger:
  - id: join
    join: {node: spare-0}
signature:
  - step: {id: join, fails: true, output: 'error creating local etcd static pod manifest file: etcdserver: can only promote a learner member$'}
  - log: {node: cp-0, container: etcd, matches: promote member}
  - etcd: {node: spare-0}
remedy:
  - reset: {node: spare-0}
  - join: {node: spare-0}

diagnosis:
  # Each goes on past the error, which is also how that of learner-never-promoted begins.
  likely:
    - 'etcdserver: can only promote a learner member error creating local etcd static pod manifest file'
    - 'error creating local etcd static pod manifest file: etcdserver: can only promote a learner member To see the stack trace'
  confirm: crictl exec "$(crictl ps --quiet --name ^etcd$)" etcdctl --cacert=/etc/kubernetes/pki/etcd/ca.crt --cert=/etc/kubernetes/pki/etcd/server.crt --key=/etc/kubernetes/pki/etcd/server.key member list --write-out=table
  confirmedIf: The new member is listed as started, and is no learner.
  remedy: The new member already votes, so do not switch its node off. Run kubeadm reset there, which removes the member, and join again.
