apiVersion: relapse/v1
kind: Scenario
name: renewal-splits-key-pair
summary: The node restarts while an upgrade renews a certificate, and etcd is left with a key that does not go with it.
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - when: {moment: {step: upgrade, node: cp-0, name: write /etc/kubernetes/pki/etcd/peer.crt}}
    restartNode: {node: cp-0}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
    retries: 1
signature:
  - step: {id: upgrade, fails: true}
  - log: {node: cp-0, container: etcd, matches: 'tls: private key does not match public key'}
remedy:
  - command: {node: cp-0, run: kubeadm certs renew etcd-peer}
  - waitSettled: {}
  # kubeadm's preflight gives a Job 15 s, and the controllers' watches may take longer to come back.
  - kubeadmUpgrade: {}
    retries: 2
