cluster:
  kubernetes: v1.33.4
  upgradeTo: v1.34.3
  workers: 1
  leaderElection: false
  versions: {etcd: 3.5.21, coredns: v1.12.1, kube-scheduler: v1.33.4}
  patches:
    - target: kube-scheduler
      patch: {metadata: {annotations: {patched: 'yes'}}}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
trigger:
  - {id: upgrade, kubeadmUpgrade: {}}
