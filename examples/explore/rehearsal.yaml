apiVersion: relapse/v1
kind: Rehearsal
name: explore
summary: Plain clusters, for relapse explore.
# Without leases, a lone control plane's controllers are back as soon as its API is.
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
cases:
  - name: upgrade
  - name: ha
    cluster: {controlPlanes: 3, leaderElection: true}
  - name: join
    cluster: {spares: 1}
    trigger:
      - join: {node: spare-0}
  - name: reset
    cluster: {controlPlanes: 3, leaderElection: true}
    trigger:
      - reset: {node: cp-2}
