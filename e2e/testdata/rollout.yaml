cluster: {provider: capd, clusterAPI: v1.14.2, kubernetes: v1.33.4, upgradeTo: v1.34.3, controlPlanes: 3}
trigger:
  - {id: rollout, rollout: {}}
