apiVersion: relapse/v1
kind: Rehearsal
name: disruption-budget
summary: The till has one replica and a budget that wants one, so its worker can never be drained.
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, workers: 1, images: [../app.tar]}
arrange:
  - apply: {files: [k8s]}
