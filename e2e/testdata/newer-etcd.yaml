cluster:
  kubernetes: v1.31.4
  upgradeTo: v1.32.3
  workers: 1
  ipFamily: dual
  leaderElection: false
  # The target's is 3.5.16.
  versions: {etcd: 3.5.21}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
trigger:
  - kubeadmUpgrade: {}
