cluster: {kubernetes: v1.33.4, leaderElection: false}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
trigger:
  - snapshotEtcdData: {node: cp-0}
  - observe: {for: 5s}
  - restoreEtcdData: {node: cp-0}
  # As after any restore, the apiserver has to drop its cache.
  - restartPod: {node: cp-0, pod: kube-apiserver}
