apiVersion: relapse/v1
kind: Scenario
name: renewal-empties-certificate
summary: The disk is full for a moment while an upgrade renews a certificate. The file is left empty, and no later upgrade can renew it.
fidelity: stand-in
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - when: {moment: {step: upgrade, node: cp-0, name: write /etc/kubernetes/pki/etcd/peer.crt}}
    failWrite: {}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
    retries: 1
signature:
  - step: {id: upgrade, fails: true, output: 'failed to load existing certificate etcd/peer: .* data does not contain any valid RSA or ECDSA certificates'}
remedy:
  - command: {node: cp-0, run: rm /etc/kubernetes/pki/etcd/peer.* && kubeadm init phase certs etcd-peer --config=/kind/kubeadm.conf}
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - - &full failed to renew certificates for component ... no space left on device
      - &empty failed to load existing certificate ... data does not contain any valid RSA or ECDSA certificates
    - - *full
      - error creating etcd client for ... failed to find any PEM data
    - - *full
      - &noContext invalid kubeConfig file ... missing context
    - - failed to upgrade the admin.conf certificates ... no space left on device
      - &noAdmin couldn't create a Kubernetes client from file ... no configuration has been provided
  possible:
    - *full
    - *empty
    - *noContext
    - *noAdmin
    - failed to write new certificate ... no space left on device
    - data does not contain any valid RSA or ECDSA certificates ... /etc/kubernetes/pki
    - failed to find any PEM data ... etcd
  faint:
    - data does not contain any valid RSA or ECDSA certificates
    - failed to find any PEM data in
  otherCauses:
    - A certificate or kubeconfig that was emptied or edited in another way.
  confirm: find /etc/kubernetes -type f -empty ! -name '.*'
  confirmedIf: It lists a certificate, a key or a kubeconfig.
  remedy: Make room, delete the empty file and its key, make them anew with kubeadm init phase certs or kubeconfig, and upgrade again.
