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

diagnosis:
  likely:
    - - &etcd 'private key does not match public key ... "level":"fatal"'
      - &renewing '[upgrade/staticpods] Renewing'
    - - &apiserver private key does not match public key ... command failed
      - *renewing
    - - &client private key does not match public key ... error creating storage factory
      - *renewing
  possible:
    - *etcd
    - *apiserver
    - *client
    - 'etcdmain: tls: private key does not match public key'
  faint:
    - private key does not match public key
  otherCauses:
    - A renewal that went well. An apiserver that runs logs the mismatch once, between the two writes.
    - A certificate or a key that was replaced by hand, or copied from another node.
  confirm: for key in /etc/kubernetes/pki/{,etcd/}*.key; do [ ! -e "${key%key}crt" ] || cmp -s <(openssl pkey -pubout -in "$key") <(openssl x509 -noout -pubkey -in "${key%key}crt") || echo "$key"; done
  confirmedIf: It prints the path of a key.
  remedy: Renew that pair with kubeadm certs renew NAME, which needs no API, and upgrade again.
