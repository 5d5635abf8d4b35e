cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, spares: 1}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
trigger:
  - {id: down, stopNode: {node: spare-0}}
  - kubeadmUpgrade: {}
  - heal: {step: down}
  - waitSettled: {}
  - join: {node: spare-0, as: worker}
