cluster: {kubernetes: v1.33.4, leaderElection: false}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
arrange:
  - setPodFlag: {node: cp-0, pod: kube-apiserver, flag: enable-admission-plugins, value: 'NodeRestriction,AlwaysPullImages'}
  - waitSettled: {}
trigger:
  - observe: {for: 1s}
