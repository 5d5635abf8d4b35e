apiVersion: relapse/v1
kind: Rehearsal
name: shop
summary: Three control planes with encryption and an audit policy go up two releases, under a shop from a Helm chart.
secrets:
  ENCRYPTION_KEY: {generate: 32}
cluster:
  kubernetes: v1.32.3
  upgradeTo: [v1.33.4, v1.34.3]
  controlPlanes: 3
  workers: 1
  kubeadmConfig: kubeadm.yaml
  files:
    - {from: encryption.yaml, to: /etc/kubernetes/policies/encryption.yaml, mode: '0600'}
    - {from: audit-policy.yaml, to: /etc/kubernetes/policies/audit-policy.yaml}
  images: [../app.tar]
arrange:
  - helmInstall: {name: shop, chart: ./chart, values: [values.yaml], namespace: shop}
verify:
  - command: {node: cp-0, run: ./smoke.sh}
