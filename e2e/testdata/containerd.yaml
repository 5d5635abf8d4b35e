cluster: {kubernetes: v1.33.4, leaderElection: false}
trigger:
  - {id: upgrade, upgradeContainerd: {node: cp-0, to: v2.3.4}}
  - waitSettled: {}
