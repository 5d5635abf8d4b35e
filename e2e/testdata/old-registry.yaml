cluster: {kubernetes: v1.24.3, versions: {etcd: 3.5.12}}
trigger:
  - command: {node: cp-0, run: 'grep k8s.gcr.io/etcd:3.5.12-0 /etc/kubernetes/manifests/etcd.yaml'}
