apiVersion: relapse/v1
kind: Rehearsal
name: explore
summary: Plain clusters, for relapse explore.
cluster:
  kubernetes: v1.33.4
  upgradeTo: v1.34.3
  # A new watch cache refuses the kubelet's watch, which then backs off for up to a minute more.
  patches: [{target: kube-apiserver, type: json, patch: [{op: add, path: /spec/containers/0/command/-, value: --watch-cache=false}]}]
cases:
  - name: upgrade
    # Without leases, a lone control plane's controllers are back as soon as its API is.
    cluster: {leaderElection: false}
  - name: ha
    cluster: {controlPlanes: 3}
  - name: join
    cluster: {spares: 1}
    trigger:
      - join: {node: spare-0}
  - name: rollout
    cluster: {provider: capd, clusterAPI: v1.13.3, patches: []}
  - name: reset
    cluster: {controlPlanes: 3}
    trigger:
      - reset: {node: cp-2}
