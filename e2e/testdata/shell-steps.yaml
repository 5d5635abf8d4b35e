# This is the cluster that the bug reports of these scenarios make. The remedy never runs, and only has the release put on the node.
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}
trigger:
  - observe: {for: 1s}
remedy:
  - kubeadmUpgrade: {}
