apiVersion: relapse/v1
kind: Scenario
name: etcd-nospace
summary: Old revisions fill etcd's quota, and its alarm stops every write.
references:
  - https://github.com/etcd-io/etcd/issues/14497
fidelity: stand-in
cluster:
  kubernetes: v1.33.4
  leaderElection: false
  patches:
    # 24 MiB, where upstream has 2 GiB.
    - target: etcd
      type: json
      patch: [{op: add, path: /spec/containers/0/command/-, value: --quota-backend-bytes=25165824}]

arrange:
  - command: {node: cp-0, run: kubectl create configmap churn}
fault:
  # One object of 1 MB is written over and over, until etcd refuses.
  - command:
      node: cp-0
      run: |
        while head -c 700000 /dev/urandom | base64 | kubectl create configmap churn --from-file=data=/dev/stdin --dry-run=client -o json |
          kubectl replace -f -; do :; done
      confirm: curl -s http://127.0.0.1:2381/health | grep NOSPACE
trigger:
  - id: write
    command: {node: cp-0, run: kubectl create configmap canary}
signature:
  - step: {id: write, exitCode: 1, output: 'etcdserver: mvcc: database space exceeded'}
remedy:
  - compactEtcd: {node: cp-0}
  - defragmentEtcd: {node: cp-0}
  - disarmEtcd: {node: cp-0}
  - command: {node: cp-0, run: kubectl create configmap canary}

diagnosis:
  likely:
    - database space exceeded
    - message exceeded backend quota
    - alarm:NOSPACE
    - 'alarms: NOSPACE'
    - '"reason":"NOSPACE"'
  possible:
    - 'etcdserver: no space'
  otherCauses:
    - A disk that is full, if the line goes on with "left on device".
  confirm: crictl exec "$(crictl ps --quiet --name ^etcd$)" etcdctl --cacert=/etc/kubernetes/pki/etcd/ca.crt --cert=/etc/kubernetes/pki/etcd/server.crt --key=/etc/kubernetes/pki/etcd/server.key alarm list
  confirmedIf: It lists the alarm NOSPACE.
  remedy: Compact etcd, defragment each member, and disarm the alarm. Then find what keeps rewriting its objects.
