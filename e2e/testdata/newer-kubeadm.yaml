# This kubeadm gives 1.33 an etcd that neither release has of its own.
cluster: {kubernetes: v1.33.4, versions: {kubeadm: v1.34.3}}
trigger:
  - command: {node: cp-0, run: 'grep etcd:3.5.24-0 /etc/kubernetes/manifests/etcd.yaml'}
