apiVersion: relapse/v1
kind: Scenario
name: learner-never-promoted
summary: A joining control plane cannot reach etcd's peer port, so its member stays a learner and kubeadm join gives up.
references:
  - https://github.com/kubernetes/kubeadm/issues/3269
  - https://github.com/kubernetes/kubeadm/issues/2997
fidelity: stand-in
# Older kubeadm joins a member as a voter, unless a feature gate says otherwise.
needs: {releaseLines: [v1.29+]}
cluster: {kubernetes: v1.33.4, spares: 1}

fault:
  - id: firewall
    dropTraffic: {node: spare-0, address: cp-0, port: 2380}
trigger:
  - id: join
    join: {node: spare-0}
signature:
  - step: {id: join, fails: true, output: 'error creating local etcd static pod manifest file: etcdserver: can only promote a learner member which is in sync with leader'}
  - log: {node: spare-0, container: etcd, matches: failed to get cluster response}
  - etcd: {node: cp-0, leads: true}
remedy:
  - heal: {step: firewall}
  - removeEtcdMember: {node: spare-0}
  - reset: {node: spare-0}
  - join: {node: spare-0}

diagnosis:
  likely:
    - - can only promote a learner member which is in sync with leader ... error creating local etcd static pod manifest file
      - failed to get cluster response ... :2380/members
  possible:
    - can only promote a learner member which is in sync with leader ... error execution phase
    - can only promote a learner member which is in sync with leader ... error creating local etcd static pod manifest file
    - error creating local etcd static pod manifest file ... the etcd member ... is not started
    - error creating local etcd static pod manifest file ... timeout waiting for etcd cluster to be available
    - cannot fetch cluster info from peer urls
  faint:
    - can only promote a learner member which is in sync with leader
    - 'rejecting promote learner: learner is not ready'
    - is not started yet. Waiting for it to be started
    - Waiting for learner etcd member to be promoted
    - rpc not supported for learner
    - failed to get cluster response ... :2380/members
    - could not get cluster response from ... :2380
  otherCauses:
    - A learner that is only slow. kubeadm asks again for two minutes, and logs each refusal.
    - A new etcd that does not start, for its image, its flags or its old data.
    - A peer certificate that the other members refuse.
  confirm: crictl logs --tail 20 "$(crictl ps --all --quiet --latest --name etcd)"
  confirmedIf: On the new node, etcd's log says that it cannot reach the other members.
  remedy: Let the new node reach the others on port 2380. Then remove the learner, reset the node and join it again.
