apiVersion: relapse/v1
kind: Rehearsal
name: own-network
summary: A cluster with a CNI of its own and an external etcd, which kubeadm leaves as it is.
cluster:
  kubernetes: v1.33.4
  upgradeTo: v1.34.3
  etcd: external
  cni: cni.yaml
  images: [../app.tar]
verify:
  - command: {node: cp-0, run: 'test "$(ls /etc/cni/net.d)" = 10-shop.conflist && systemctl is-active etcd && test ! -e /etc/kubernetes/manifests/etcd.yaml'}
