cluster: {kubernetes: v1.33.4, leaderElection: false}
timeouts: {apiRequest: 5s}
trigger:
  - command: {node: cp-0, run: 'echo "it''s \$(not) code"', capture: TEXT}
  - {id: echo, repeat: 3, command: {node: cp-0, run: 'echo "$TEXT on $CP_0"'}}
  - {id: script, command: {node: cp-0, run: touch /root/flag, confirm: ls /root/flag, undo: rm /root/flag}}
  - heal: {step: script}
  - {id: go, customFault: {name: touch, node: cp-0, with: {path: /root/from go}}}
  - heal: {step: go}
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {a: old}}]}
  - id: objects
    apply:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {a: new}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: passing}}
  - heal: {step: objects}
  - {id: gone, delete: {object: configmap/kept}}
  - heal: {step: gone}
  - delete: {object: configmap/kube-root-ca.crt}
  - compactEtcd: {node: etcd-leader}
  - defragmentEtcd: {node: cp-0}
  - disarmEtcd: {node: cp-0}
  - observe: {for: 8s}
signature:
  - field: {object: configmap/kept, path: .data.a, equals: old, for: 6s}
  - field: {object: configmap/passing, path: .metadata.name, equals: '', for: 6s}
  - file: {node: cp-0, path: /etc/kubernetes/manifests/etcd.yaml, matches: 'name: etcd'}
  - file: {node: cp-0, path: /root/flag, exists: false}
  - file: {node: cp-0, path: /var/lib/etcd, matches: ^member$}
  - crashLoop: {node: cp-0, container: etcd}
