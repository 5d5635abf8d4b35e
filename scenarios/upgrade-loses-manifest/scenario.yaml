apiVersion: relapse/v1
kind: Scenario
name: upgrade-loses-manifest
summary: kubeadm is killed between moving the old manifest out and the new one in, and etcd stays away.
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - when: {moment: {step: upgrade, node: cp-0, name: move /etc/kubernetes/tmp/kubeadm-upgraded-manifests*/etcd.yaml to /etc/kubernetes/manifests/etcd.yaml}}
    killKubeadm: {}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
    retries: 1
signature:
  - step: {id: upgrade, fails: true}
  - file: {node: cp-0, path: /etc/kubernetes/manifests/etcd.yaml, exists: false}
  - file: {node: cp-0, path: /etc/kubernetes/tmp, matches: ^kubeadm-backup-manifests-}
remedy:
  - command: {node: cp-0, run: cp "$(ls -t /etc/kubernetes/tmp/kubeadm-backup-manifests-*/etcd.yaml | head -1)" /etc/kubernetes/manifests/}
  - waitSettled: {}
  # kubeadm's preflight gives a Job 15 s, and the controllers' watches may take longer to come back.
  - kubeadmUpgrade: {}
    retries: 2

diagnosis:
  possible:
    - - '[upgrade/staticpods] Preparing for'
      - failed to get config map ... FATAL
    - manifest files not found ... /manifests/
    - some of the manifests don't seem to exist on disk
    - failed to read manifest for ... /etc/kubernetes/manifests/ ... no such file or directory
  otherCauses:
    - Any other cause that keeps the API down after an upgrade was cut short.
    - A manifest that was moved by hand, or a node that never had it, as a worker or one with an external etcd.
  confirm: relapse preflight /etc/kubernetes/manifests
  confirmedIf: It says that a static pod has no manifest.
  remedy: Copy the missing manifest back from the newest /etc/kubernetes/tmp/kubeadm-backup-manifests-*, and upgrade again.
