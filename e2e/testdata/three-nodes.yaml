cluster: {kubernetes: v1.33.4, controlPlanes: 3, spares: 1, ipFamily: dual}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
trigger:
  - {id: idle, observe: {for: 30s}}

  - {id: move, moveEtcdLeader: {to: cp-1}}
  - waitFor: {etcd: {leader: cp-1, members: 3}}
  - heal: {step: move}
  - {id: peer, dropTraffic: {node: cp-1, address: cp-2, port: 2380}}
  - heal: {step: peer}
  - {id: partition, partition: {nodes: [cp-0]}}
  - waitFor: {log: {node: cp-0, container: etcd, matches: stepped down}}
  - heal: {step: partition}
  - {id: pause, pauseNode: {node: cp-1}}
  - heal: {step: pause}
  - {id: stop, stopNode: {node: cp-1}}
  - heal: {step: stop}
  - waitSettled: {quiet: 3s}
  - {id: wipe, wipeEtcdData: {node: cp-2}}
  - heal: {step: wipe}
  - {id: remove, removeEtcdMember: {node: cp-2}}
  - heal: {step: remove}
  - waitSettled: {quiet: 3s}

  - join: {node: spare-0}
  - waitFor: {etcd: {members: 4}}
  - drain: {node: cp-1}
  - reset: {node: cp-1}
  - join: {node: cp-1, as: worker}
