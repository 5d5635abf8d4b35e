apiVersion: relapse/v1
kind: Scenario
name: etcd-backup-no-space
summary: kubeadm upgrade has no room for its copy of etcd's data, and cannot be told to put it elsewhere.
references:
  - https://github.com/kubernetes/kubeadm/issues/3023
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}

fault:
  # A new member's data is already larger, since etcd sets 64 MB aside for each file of its log.
  - id: small
    command:
      node: cp-0
      run: mount --mkdir -t tmpfs -o size=32m tmpfs /etc/kubernetes/tmp
      confirm: findmnt /etc/kubernetes/tmp
      undo: umount /etc/kubernetes/tmp
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
signature:
  - step: {id: upgrade, fails: true, output: 'failed to back up etcd data.*/etc/kubernetes/tmp/kubeadm-backup-etcd.*No space left on device'}
  - runningImage: {node: cp-0, container: etcd, unchanged: true}
remedy:
  - heal: {step: small}
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - failed to back up etcd data ... No space left on device
    - kubeadm-backup-etcd ... cp error writing ... No space left on device
  possible:
    - failed to back up etcd data
    - /etc/kubernetes/tmp/kubeadm- ... no space left on device
  otherCauses:
    - A file of etcd's log that went away while it was being copied.
    - A data directory that is not where kubeadm's configuration says.
    - A disk that is full for any other reason, so that not even a manifest fits.
  confirm: df -h /etc/kubernetes/tmp; du -sh /var/lib/etcd /etc/kubernetes/tmp
  confirmedIf: Less room is free than /var/lib/etcd takes.
  remedy: Give /etc/kubernetes/tmp room for a copy of etcd's data, as by removing the copies of earlier upgrades, and upgrade again.
