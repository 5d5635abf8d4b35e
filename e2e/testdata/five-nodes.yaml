cluster: {kubernetes: v1.33.4, controlPlanes: 5}
trigger:
  - waitFor: {etcd: {members: 5}}
