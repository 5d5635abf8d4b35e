# Every timer is upstream's. The remedy never runs, and only has the release put on the node.
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3}
trigger:
  - observe: {for: 1s}
remedy:
  - kubeadmUpgrade: {}
